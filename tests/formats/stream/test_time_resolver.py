import pytest

from tests.formats.messages import (
    NOON_UNIX_S,
    build_nmea,
    build_rmc,
    decode_stream,
    get_cn0_by_signal,
)


@pytest.mark.parametrize("date", ["060180", "161206", "000000", ""])
def test_cold_start_date_is_rejected(date):
    (epoch,), _ = decode_stream(build_rmc(0, date, status="V"))
    assert (epoch.time, epoch.clock_s) == (None, 43_200)


def test_date_outlier_and_leap_second_step_are_passed_through():
    times = [
        epoch.time
        for epoch in decode_stream(
            build_rmc(5) + build_rmc(6, "010670") + build_rmc(4) + build_rmc(5)
        )[0]
    ]
    assert times[1] > 3e9
    assert [times[0], *times[2:]] == [NOON_UNIX_S + second for second in (5, 4, 5)]


def test_date_advances_at_midnight_between_dated_sentences():
    stream = build_nmea("GPRMC,235959,A,,,,,,,010625,,", "GPGGA,000000,,,,,0,,,,,,,,")
    assert [epoch.time - NOON_UNIX_S for epoch in decode_stream(stream)[0]] == [43_199, 43_200]


def test_host_timestamps_date_gsv_that_precedes_or_lacks_rmc():
    def wrap_sentences(stream, second):
        unix_ms = (NOON_UNIX_S + second) * 1000 + 700
        return b"".join(b"NMEA,%s,%d\n" % (line, unix_ms) for line in stream.splitlines())

    gsv_sentences = [build_nmea(f"GPGSV,1,1,01,01,,,{40 + second}") for second in range(3)]
    stream = (
        wrap_sentences(gsv_sentences[0] + build_rmc(0), 0)
        + wrap_sentences(gsv_sentences[1] + build_rmc(1), 1)
        + wrap_sentences(gsv_sentences[2], 2)
    )
    decoded = [
        (round(epoch.time - NOON_UNIX_S, 3), get_cn0_by_signal(epoch)["G01", "L1"])
        for epoch in decode_stream(stream)[0]
    ]
    assert decoded == [(0, 40), (1, 41), (2, 42)]
