import pytest

from tests.formats.messages import NOON_TIME_OF_WEEK_S, build_msm, decode_stream, get_cn0_by_signal

NOON_MS = NOON_TIME_OF_WEEK_S * 1000


@pytest.mark.parametrize(("msm_number", "cn0_dbhz"), [(4, 40), (5, 40), (6, 2.5), (7, 2.5)])
def test_cn0_resolution_depends_on_msm_number(msm_number, cn0_dbhz):
    (epoch,), _ = decode_stream(build_msm(1070 + msm_number, NOON_MS, {5: 40, 9: 0}))
    assert get_cn0_by_signal(epoch) == {("G05", "L1"): cn0_dbhz}


def test_msm_without_message_1013_has_no_date():
    (epoch,), _ = decode_stream(build_msm(1074, NOON_MS, {5: 40}))
    assert (epoch.time, epoch.clock_s) == (None, 43_200)


def build_epoch_frames(second):
    time_ms = NOON_MS + 1000 * second
    return [
        build_msm(1074, time_ms, {5: 40}, more=True),
        build_msm(1084, time_ms + (3 * 3600 - 18) * 1000, {5: 40}, more=True),
        *(build_msm(1124, time_ms - 14_000, {prn: 40}, more=prn < 3) for prn in (1, 2, 3)),
    ]


def summarise_epochs(frames):
    return [
        (epoch.clock_s - 43_200, len(epoch.signals)) for epoch in decode_stream(b"".join(frames))[0]
    ]


def test_messages_with_different_time_systems_form_one_epoch():
    assert summarise_epochs(build_epoch_frames(0) + build_epoch_frames(1)) == [(0, 5), (1, 5)]


def test_clock_is_continuous_when_only_glonass_remains():
    glonass = [build_msm(1084, NOON_MS + (3 * 3600 - 17) * 1000, {5: 40})]
    assert summarise_epochs(build_epoch_frames(0) + glonass + build_epoch_frames(2)) == [
        (0, 5),
        (1, 1),
        (2, 5),
    ]


@pytest.mark.parametrize("corrupt_index", range(5))
def test_corrupt_frame_is_replaced_from_cache(corrupt_index):
    corrupt_frames = build_epoch_frames(2)
    corrupt_frames[corrupt_index] = corrupt_frames[corrupt_index][:-1] + bytes(
        [corrupt_frames[corrupt_index][-1] ^ 1]
    )
    frames = build_epoch_frames(0) + build_epoch_frames(1) + corrupt_frames + build_epoch_frames(3)
    assert summarise_epochs(frames) == [(second, 5) for second in range(4)]


def test_multiple_message_bit_always_clear_does_not_lose_systems():
    frames = [
        build_msm(message_type, NOON_MS + 1000 * second, {5: 40})
        for second in range(4)
        for message_type in (1074, 1094)
    ]
    assert summarise_epochs(frames) == [(second, 2) for second in range(4)]
