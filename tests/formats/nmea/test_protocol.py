import pytest

from jamedge import Position
from tests.formats.messages import (
    GPS_GSV,
    NOON_UNIX_S,
    build_nmea,
    build_nmea_cycle,
    build_rmc,
    count_signals,
    decode_stream,
)


def test_rmc_and_gga_give_time_and_position():
    gga = build_nmea("GNGGA,120000.00,4807.038,N,01131.000,E,1,08,0.9,545.4,M,46.9,M,,")
    (epoch,), _ = decode_stream(build_nmea_cycle(0) + gga)
    assert (epoch.time, epoch.clock_s) == (NOON_UNIX_S, 43_200)
    expected = Position(48.1173, 11.516667, sigma_m=2.7, speed_mps=1.028889)
    assert epoch.position._asdict() == pytest.approx(expected._asdict())


@pytest.mark.parametrize(
    "sentence",
    [
        "GPRMC,120000,V,4807.038,N,01131.000,E,,,010625,,,N",
        "GPRMC,120000,A,4807.038,N,01131.000,E,,,010625,,,E",
        "GPGGA,120000,4807.038,N,01131.000,E,6,00,,,M,,M,,",
        "GPGGA,120000,0000.000,N,00000.000,E,1,04,,,M,,M,,",
        "GPGLL,4807.038,N,01131.000,E,120000,V,N",
    ],
)
def test_invalid_fix_gives_no_position(sentence):
    assert decode_stream(build_nmea(sentence))[0][0].position is None


def test_frozen_time_without_fix_is_ignored():
    epochs, _ = decode_stream(
        build_nmea_cycle(0) + (build_rmc(0, status="V") + build_nmea(*GPS_GSV)) * 40
    )
    assert [(epoch.time, len(epoch.signals)) for epoch in epochs[-15:]] == [(None, 5)] * 15


@pytest.mark.parametrize(
    "template",
    [
        b"2017-05-25T21:22:02 -->> %s\r\n",
        b"NMEA,%s,1748779200000\n",
        b"\\s:mast,c:1*5C\\%s\n",
        b"%s 12:00:00\n\n",
        b"%s\r",
    ],
)
def test_logger_prefix_and_suffix_are_not_counted_as_skipped(template):
    plain = build_nmea_cycle(0)
    epochs, decoder = decode_stream(b"".join(template % line for line in plain.splitlines()))
    assert (epochs, decoder.skipped_bytes) == (decode_stream(plain)[0], 0)


def test_checksum_is_required_once_sentence_type_has_had_one():
    without_checksum = b"$GPGSV,1,1,01,01,,,40\r\n"
    assert count_signals(build_rmc(0) + without_checksum) == [1]
    assert count_signals(build_nmea_cycle(0) + build_rmc(1) + without_checksum) == [6, None]


def test_proprietary_sentence_with_wrong_checksum_is_not_counted_as_skipped():
    assert decode_stream(build_nmea_cycle(0) + b"$PSMSG,magcal=PASS*00\n")[1].skipped_bytes == 0
