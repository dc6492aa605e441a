import pytest

from tests.formats.messages import (
    GLONASS_GSV,
    GPS_GSV,
    build_nmea,
    build_nmea_cycle,
    build_rmc,
    count_signals,
    decode_stream,
    get_cn0_by_signal,
)


@pytest.mark.parametrize(
    ("sentence", "expected"),
    [
        ("GPGSV,1,1,01,05,10,100,40,8", {("G05", "L5"): 40}),  # the last field is a signal ID
        ("GBGSV,1,1,01,06,10,100,40,B", {("C06", "E5b"): 40}),  # which is hexadecimal
        ("GBGSV,1,1,02,06,,,40,30,,,41,3", {("C06", "E5b"): 40, ("C30", "L1"): 41}),
        ("PQGSV,1,1,01,07,10,100,40,0,4", {("C07", "B1"): 40}),
        ("PQGSV,1,1,01,207,10,100,40", {("C07", "B1"): 40}),
        ("GPGSV,1,1,01,46,10,100,40", {("S33", "L1"): 40}),
        ("GBGSV,1,1,01,46,10,100,40", {("C46", "B1"): 40}),
        (
            "BDGSV,1,1,03,07,,,40,108,,,41,209,,,42",
            {(f"C0{prn}", "B1"): 33 + prn for prn in (7, 8, 9)},
        ),
        ("GNGSV,1,1,02,70,,,40,305,,,41", {("R06", "G1"): 40, ("E05", "L1"): 41}),
        ("GPGSV,1,1,01,194,,,40.5", {("J02", "L1"): 40.5}),
        ("GLGSV,1,1,02,,00,000,28,80,22,137,13,1", {("R16", "G1"): 13}),  # no number
        ("GPGSV,1,1,03,01,10,100,,02,,,00,03,,,99", {}),  # no SNR means not tracked
    ],
)
def test_talker_number_and_signal_id_determine_signal(sentence, expected):
    assert get_cn0_by_signal(decode_stream(build_nmea_cycle(0, sentence))[0][0]) == expected


def test_epochs_between_gsv_groups_have_no_signal_data():
    stream = b"".join(
        build_rmc(second) if second % 5 else build_nmea_cycle(second) for second in range(11)
    )
    assert count_signals(stream) == [6, None, None, None, None] * 2 + [6]


@pytest.mark.parametrize("corrupt_index", range(3))
def test_corrupt_sentence_is_replaced_from_cache(corrupt_index):
    sentences = [build_nmea(body) for body in (*GPS_GSV, GLONASS_GSV)]
    sentences[corrupt_index] = sentences[corrupt_index].replace(b",,", b",\xfe", 1)
    stream = (
        build_nmea_cycle(0)
        + build_nmea_cycle(1)
        + build_rmc(2)
        + b"".join(sentences)
        + build_nmea_cycle(3)
    )
    assert count_signals(stream) == [6] * 4
    assert decode_stream(stream)[1].skipped_bytes == len(sentences[corrupt_index])


def test_group_omitted_without_corruption_is_dropped_immediately():
    assert count_signals(
        build_nmea_cycle(0)
        + build_nmea_cycle(1)
        + build_nmea_cycle(2, *GPS_GSV)
        + build_nmea_cycle(3, *GPS_GSV)
    ) == [6, 6, 5, 5]


def test_cached_sentence_expires_if_it_stays_missing():
    assert (
        count_signals(
            build_nmea_cycle(0)
            + b"".join(build_nmea_cycle(second, GPS_GSV[0], GLONASS_GSV) for second in range(1, 12))
        )[-1]
        == 5
    )


def test_alternating_systems_are_merged():
    stream = b"".join(
        build_nmea_cycle(second, *(GPS_GSV if second % 2 else [GLONASS_GSV])) for second in range(6)
    )
    assert count_signals(stream) == [1] + [6] * 5
