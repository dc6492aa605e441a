from tests.formats.messages import (
    L1_ROWS,
    NOON_TIME_OF_WEEK_S,
    build_msm,
    build_nav_sat,
    build_nmea,
    build_rawx,
    build_rmc,
    decode_g05_cn0,
    decode_stream,
    get_cn0_by_signal,
)


def build_mixed_cycle(second, with_rawx=True):
    gsv = build_rmc(second) + build_nmea("GPGSV,1,1,01,05,,,20")
    return build_rawx(second, L1_ROWS) * with_rawx + build_nav_sat(second, [(0, 5, 30)]) + gsv


def test_single_missing_message_does_not_change_source():
    stream = b"".join(build_mixed_cycle(second, second != 3) for second in range(6))
    assert decode_g05_cn0(stream) == [40, 40, 40, None, 40, 40]


def test_stopped_source_is_replaced_and_not_reselected_while_intermittent():
    stream = b"".join(
        build_mixed_cycle(second, second < 2 or second % 9 == 0) for second in range(40)
    )
    assert set(decode_g05_cn0(stream)[6:]) == {30}


def test_better_source_is_selected_once_steady_with_same_keys():
    epochs, _ = decode_stream(
        b"".join(build_mixed_cycle(second, second > 4) for second in range(30))
    )
    assert [get_cn0_by_signal(epochs[index])["G05", "L1"] for index in (0, -1)] == [30, 40]
    assert len({epoch.signals.keys.tobytes() for epoch in epochs}) == 1


def test_msm_corrections_on_same_port_are_not_selected():
    stream = b"".join(
        build_msm(1074, (NOON_TIME_OF_WEEK_S + second) * 1000, {5: 55}) + build_mixed_cycle(second)
        for second in range(4)
    )
    assert decode_g05_cn0(stream) == [40] * 4
