import struct

import pytest

from tests.formats.messages import (
    GPS_WEEK,
    L1_ROWS,
    NOON_TIME_OF_WEEK_S,
    NOON_UNIX_S,
    build_rawx,
    build_ubx,
    decode_stream,
)


def test_rawx_without_measurements_or_week_gives_empty_undated_epoch():
    (epoch,), _ = decode_stream(build_rawx(0, [], week=0))
    assert (epoch.time, epoch.clock_s, list(epoch.signals)) == (None, 43_200, [])


def test_time_is_continuous_at_week_rollover():
    last_s = 604_799 - NOON_TIME_OF_WEEK_S
    first, second = decode_stream(
        build_rawx(last_s, L1_ROWS) + build_rawx(-NOON_TIME_OF_WEEK_S, L1_ROWS, week=GPS_WEEK + 1)
    )[0]
    assert second.time - first.time == second.clock_s - first.clock_s == 1


@pytest.mark.parametrize("length", [48, 90, 9000])
def test_corrupt_frame_does_not_affect_other_frames(length):
    corrupt_frame = build_rawx(1, L1_ROWS)[:4] + struct.pack("<H", length) + bytes(30)
    epochs, decoder = decode_stream(
        build_rawx(0, L1_ROWS) + corrupt_frame + build_rawx(2, L1_ROWS) + build_rawx(3, L1_ROWS)
    )
    assert [epoch.time - NOON_UNIX_S for epoch in epochs] == [0, 2, 3]
    assert decoder.skipped_bytes == len(corrupt_frame)


def test_mon_ver_gives_receiver_name():
    version = build_ubx("0a04", bytes(40) + b"MOD=ZED-F9P".ljust(30, b"\0"))
    assert decode_stream(version)[1].receiver == "u-blox ZED-F9P"
