"""The bridge protocol's message types, flags and payload layouts."""

import struct
from typing import NamedTuple, get_args

from jamedge.core.epoch import Epoch, JamFlag, Position
from jamedge.core.verdict import State

# Client to host.
HELLO, EPOCH, HOST_POSITION, TICK, BYE = range(1, 6)

SHARE, STATIONARY = 1, 2  # hello flags
TIME_UTC, TIME_GPS, CLOCK, FIX, NO_SIGNAL_DATA = 1, 2, 4, 8, 16  # epoch flags
HAS_GAIN, HAS_COUNT = 1, 2  # AGC validity flags
MAX_NAME_BYTES = 128  # so that a packet that contains the device name fits in a reply
UNKNOWN_SPEED = 0xFFFFFFFF
JAM_FLAGS: tuple[JamFlag | None, ...] = (None, "ok", "warning", "critical")

POSITION_RECORD = struct.Struct("<iiII")  # lat_e7, lon_e7, sigma_mm, speed_mmps
# flags, time_us, clock_us, fix, agc_count
EPOCH_HEADER = struct.Struct(f"<Bqq{POSITION_RECORD.size}sB")
AGC_RECORD = struct.Struct("<HBBiH")  # frequency_mhz, validity, jam_flag, gain_mdb, count
TICK_PAYLOAD = struct.Struct("<I")  # elapsed_ms

# Host to client.
WELCOME, VERDICT, PACKET, ERROR, CLOSED = range(0x81, 0x86)

MAX_REPLY_BYTES = 255  # of payload, which a microcontroller must buffer
STATES: tuple[State, ...] = get_args(State)
EVENT_KINDS = (None, "start", "end")

# time_s, elapsed_s, state, event, bands, p_jam_e4, drop_cdb
VERDICT_HEADER = struct.Struct("<qIBBHHh")


class Hello(NamedTuple):
    """A client's identity and settings."""

    device: str = ""
    """The device name. The host keeps a named client's baseline across reconnects."""
    receiver: str = ""
    """The receiver's model. A change discards the baseline."""
    token: str = ""
    """The host's token, if it requires one."""
    share: bool = False
    """Whether the owner consents to reports leaving the host."""
    stationary: bool = False
    """Whether the antenna is fixed. Positions are then exact, and the baseline is saved."""


class Tick(NamedTuple):
    """An interval in which the receiver produced no epoch."""

    elapsed_s: float
    """Seconds since the last epoch or tick."""


class Bye(NamedTuple):
    """The end of a client's input."""


ClientMessage = Hello | Epoch | Position | Tick | Bye
