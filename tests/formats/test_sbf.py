import struct

import pytest

from jamedge import Agc, DecodeError
from jamedge.formats import Decoder
from tests.formats.messages import (
    NOON_UNIX_S,
    build_meas_epoch,
    build_sbf,
    decode_stream,
    get_cn0_by_signal,
)


def test_cn0_has_quarter_db_steps_and_offset_except_for_p_codes():
    rows = [(0, 5, 121), (2, 5, 121), (20, 81, 255), (0 | 1 << 5, 6, 121)]  # the last is antenna 2
    (epoch,), _ = decode_stream(build_meas_epoch(0, rows))
    assert get_cn0_by_signal(epoch) == {("G05", "L1"): 40.25, ("G05", "L2"): 30.25}
    assert epoch.time == NOON_UNIX_S


def test_status_blocks_give_gain_and_jam_flag_by_band():
    front_ends = struct.pack("<Bb2xBb2xBb2x", 0, 38, 5, 30, 3, -128)
    status = build_sbf(4014, 0, bytes(14) + bytes([3, 4, 0, 0]) + front_ends)
    bands = struct.pack("<IHBxIHBx", 1_575_000_000, 50, 8, 1_176_000_000, 50, 1)
    (epoch,), _ = decode_stream(status + build_sbf(4092, 0, bytes([2, 8, 0, 0, 0, 0]) + bands))
    assert epoch.agc == (
        Agc("L1", gain_db=38, jam_flag="warning"),
        Agc("L5", gain_db=30, jam_flag="ok"),
    )


def test_meas3_without_meas_epoch_raises_decode_error_with_cause():
    decoder = Decoder()
    decoder.feed(build_sbf(4109, 0, bytes(8)))
    with pytest.raises(DecodeError, match="Meas3"):
        decoder.close()
