import struct

import pytest

from jamedge import Agc
from tests.formats.messages import L1_ROWS, build_rawx, build_ubx, decode_stream


def build_mon_rf(*blocks):
    """Blocks are flags and agcCnt."""
    rows = (
        struct.pack("<BB10xHHB7x", block_id, flags, 90, agc, 255)
        for block_id, (flags, agc) in enumerate(blocks)
    )
    return build_ubx("0a38", bytes([0, len(blocks), 0, 0]) + b"".join(rows))


def decode_agc(message, rows=L1_ROWS):
    return decode_stream(message + build_rawx(0, rows))[0][0].agc


def test_mon_rf_and_mon_hw_give_only_count_and_jamming_state():
    assert decode_agc(build_mon_rf((0, 4914))) == (Agc("L1", count=4914),)
    assert decode_agc(build_mon_rf((3, 351))) == (Agc("L1", count=351, jam_flag="critical"),)
    mon_hw = build_ubx("0a09", struct.pack("<18xH2xB37x", 1560, 2 << 2))
    assert decode_agc(mon_hw) == (Agc("L1", count=1560, jam_flag="warning"),)


@pytest.mark.parametrize(("signal", "band"), [(3, "L2"), (7, "L5")])
def test_second_rf_block_is_assigned_to_tracked_band(signal, band):
    readings = decode_agc(build_mon_rf((1, 5000), (1, 4000)), [*L1_ROWS, (0, 5, signal, 38)])
    assert {agc.band: agc.count for agc in readings} == {"L1": 5000, band: 4000}


def test_gain_count_and_flag_of_one_band_are_merged():
    mon_span = build_ubx("0a31", bytes([0, 1, 0, 0]) + struct.pack("<264xIB3x", 1_583_461_250, 42))
    sec_sig = build_ubx("2709", bytes([1, 0, 0, 0, 1 | 2 << 1]) + bytes(7))
    assert decode_agc(mon_span + sec_sig + build_mon_rf((0, 4914))) == (
        Agc("L1", gain_db=42.0, count=4914, jam_flag="warning"),
    )


def test_sec_sig_version_2_gives_flag_for_each_carrier():
    carriers = struct.pack("<II", 1_575_420 | 1 << 24, 1_602_000)
    flags = decode_agc(build_ubx("2709", bytes([2, 1 | 2 << 1, 0, 2]) + carriers))
    assert {agc.band: agc.jam_flag for agc in flags} == {"L1": "warning", "G1": "ok"}
    detection_disabled = build_ubx("2709", bytes([2, 2 << 1, 0, 2]) + carriers)
    assert decode_agc(detection_disabled) == ()
