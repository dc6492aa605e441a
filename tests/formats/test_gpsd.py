import json

from jamedge import Position
from tests.formats.messages import (
    NOON_UNIX_S,
    build_rawx,
    count_signals,
    decode_stream,
    get_cn0_by_signal,
)


def build_report(report_class, **fields):
    return json.dumps({"class": report_class, **fields}).encode() + b"\n"


def build_tpv(second, **fields):
    return build_report("TPV", mode=3, time=f"2025-06-01T12:00:{second:02}.000Z", **fields)


def build_satellite_report(*prns, **fields):
    return build_report("SKY", satellites=[{"PRN": prn, "ss": 40} for prn in prns], **fields)


def test_reports_give_time_position_and_signals():
    satellites = [
        {"gnssid": 0, "svid": 5, "sigid": 7, "ss": 41.5},
        {"PRN": 70, "ss": 30},
        {"PRN": 9},
    ]
    stream = build_tpv(0, lat=48.1, lon=11.5, eph=8.0, speed=1.5) + build_report(
        "SKY", satellites=satellites
    )
    (epoch,), _ = decode_stream(stream)
    assert (epoch.time, epoch.position) == (
        NOON_UNIX_S,
        Position(48.1, 11.5, sigma_m=4.0, speed_mps=1.5),
    )
    assert (get_cn0_by_signal(epoch), epoch.agc) == ({("G05", "L5"): 41.5, ("R06", "G1"): 30}, ())


def test_report_without_satellites_has_signal_data_only_if_nsat_is_zero():
    stream = (
        build_tpv(0)
        + build_satellite_report(1)
        + build_tpv(1)
        + build_report("SKY", hdop=1.0)
        + build_tpv(2)
        + build_report("SKY", nSat=0)
    )
    assert count_signals(stream) == [1, None, 0]


def test_satellite_reports_of_one_epoch_are_merged_with_or_without_time():
    reports = (
        build_satellite_report(1)
        + build_satellite_report(1, 70)
        + build_satellite_report(1, 70, 301)
    )
    assert count_signals(b"".join(build_tpv(second) + reports for second in range(3))) == [3] * 3
    assert count_signals(reports * 3) == [3] * 3


def test_reports_of_second_device_are_ignored():
    two_devices = build_satellite_report(1, device="/dev/a") + build_satellite_report(
        2, 3, device="/dev/b"
    )
    assert (
        count_signals(
            b"".join(build_tpv(second, device="/dev/a") + two_devices for second in range(3))
        )
        == [1] * 3
    )


def test_raw_mode_is_decoded_as_receiver_protocol():
    handshake = build_report("VERSION", release="3.25") + build_report(
        "DEVICES", devices=[{"class": "DEVICE"}]
    )
    epochs, decoder = decode_stream(handshake + build_rawx(0, [(0, 5, 0, 40)]))
    assert (len(epochs), decoder.format, decoder.skipped_bytes) == (1, "ubx", 0)
