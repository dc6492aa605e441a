"""The UBX messages that list signals. Their repeated blocks are decoded column by column."""

from collections.abc import Callable
from functools import lru_cache
from itertools import repeat
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jamedge.core.epoch import MAX_CN0_DBHZ, Signals
from jamedge.formats.signal_ids import (
    DEFAULT_SIGNALS,
    NO_KEY,
    find_satellite,
    pack_rinex_key,
    parse_signal_table,
)

GNSS_IDS = {0: "G", 1: "S", 2: "E", 3: "C", 5: "J", 6: "R", 7: "I"}
SIGNAL_IDS = {
    "G": parse_signal_table("0:1C 3:2L 4:2S 6:5I 7:5Q"),
    "S": parse_signal_table("0:1C"),
    "E": parse_signal_table("0:1C 1:1B 3:5I 4:5Q 5:7I 6:7Q 8:6B 9:6C 10:6A"),
    "C": parse_signal_table("0:2I 1:2I 2:7I 3:7I 4:6I 10:6I 5:1P 6:1D 7:5P 8:5D"),
    "J": parse_signal_table("0:1C 1:1Z 4:2S 5:2L 8:5I 9:5Q 12:1E"),
    "R": parse_signal_table("0:1C 2:2C"),
    "I": parse_signal_table("0:5A"),
}
# Before gnssId, one number covered all systems.
_LEGACY_SATELLITE_RANGES = (
    (1, 32, "G", 0),
    (33, 64, "C", -27),
    (65, 96, "R", -64),
    (120, 158, "S", 0),
    (159, 163, "C", -158),
    (193, 202, "J", 0),
    (211, 246, "E", -210),
)
_IS_TRACKED = bytes(0 < cn0 <= MAX_CN0_DBHZ for cn0 in range(256))


@lru_cache(maxsize=1024)
def pack_ubx_key(gnss_id: int | None, sv_id: int, signal_id: int) -> int:
    """Return a signal's key, or `NO_KEY`. `gnss_id` is None in messages without that field."""
    if gnss_id is None:
        system, prn = find_satellite(sv_id, _LEGACY_SATELLITE_RANGES)
        return pack_rinex_key(system, prn, DEFAULT_SIGNALS.get(system, ""))
    system = GNSS_IDS.get(gnss_id, "")
    return pack_rinex_key(system, sv_id, SIGNAL_IDS.get(system, {}).get(signal_id, ""))


@lru_cache(maxsize=16)  # the list of signals seldom changes from one epoch to the next
def _pack_keys(gnss_ids: bytes, sv_ids: bytes, signal_ids: bytes) -> tuple[NDArray[np.int32], bool]:
    """Return the keys, `NO_KEY` for unknown or repeated signals, and whether all are valid."""
    keys = list(map(pack_ubx_key, gnss_ids or repeat(None), sv_ids, signal_ids or repeat(0)))
    if len(set(keys)) < len(keys):
        keys = [NO_KEY if key in keys[:index] else key for index, key in enumerate(keys)]
    return np.array(keys, np.int32), NO_KEY not in keys


def _build_flag_table(predicate: Callable[[int], int]) -> bytes:
    """Return a `bytes.translate` table that maps each byte value to 0 or 1."""
    return bytes(bool(predicate(value)) for value in range(256))


class SignalLayout(NamedTuple):
    """The layout of a message. `row_count_offset` is in the payload, other offsets in a row."""

    header_bytes: int
    row_count_offset: int
    row_bytes: int
    gnss_id_offset: int | None
    sv_id_offset: int
    signal_id_offset: int | None
    cn0_offset: int
    quality_offset: int
    lock_table: bytes  # 1 for each value of the quality byte that means carrier lock

    def is_valid_payload(self, payload: bytes) -> bool:
        """Return whether the length of `payload` matches its row count field."""
        row_count, remainder = divmod(len(payload) - self.header_bytes, self.row_bytes)
        return row_count >= 0 and not remainder and payload[self.row_count_offset] == row_count

    def decode_signals(self, payloads: list[bytes], is_corrupt: bool) -> Signals:
        """Decode the last of `payloads`, since each message lists all signals."""
        rows, stride = payloads[-1][self.header_bytes :], self.row_bytes
        keys, are_keys_valid = _pack_keys(
            b"" if self.gnss_id_offset is None else rows[self.gnss_id_offset :: stride],
            rows[self.sv_id_offset :: stride],
            b"" if self.signal_id_offset is None else rows[self.signal_id_offset :: stride],
        )
        cn0_bytes = rows[self.cn0_offset :: stride]
        cn0_dbhz = np.frombuffer(cn0_bytes, np.uint8).astype(np.float64)
        phase = np.frombuffer(
            rows[self.quality_offset :: stride].translate(self.lock_table), np.int8
        )
        tracked = cn0_bytes.translate(_IS_TRACKED)
        if are_keys_valid and 0 not in tracked:
            return Signals(keys, cn0_dbhz, phase)
        mask = np.frombuffer(tracked, np.bool_) & (keys != NO_KEY)
        return Signals(keys[mask], cn0_dbhz[mask], phase[mask])


_CP_VALID = _build_flag_table(lambda trk_stat: trk_stat & 2)
_CARRIER_LOCKED = _build_flag_table(lambda quality_ind: quality_ind & 7 >= 5)

LAYOUTS = {
    "RAWX": SignalLayout(
        header_bytes=16,
        row_count_offset=11,
        row_bytes=32,
        gnss_id_offset=20,
        sv_id_offset=21,
        signal_id_offset=22,
        cn0_offset=26,
        quality_offset=30,
        lock_table=_CP_VALID,
    ),
    "RXM-RAW": SignalLayout(
        header_bytes=8,
        row_count_offset=6,
        row_bytes=24,
        gnss_id_offset=None,
        sv_id_offset=20,
        signal_id_offset=None,
        cn0_offset=22,
        quality_offset=21,
        lock_table=_CARRIER_LOCKED,
    ),
    "NAV-SIG": SignalLayout(
        header_bytes=8,
        row_count_offset=5,
        row_bytes=16,
        gnss_id_offset=0,
        sv_id_offset=1,
        signal_id_offset=2,
        cn0_offset=6,
        quality_offset=7,
        lock_table=_CARRIER_LOCKED,
    ),
    "NAV-SAT": SignalLayout(
        header_bytes=8,
        row_count_offset=5,
        row_bytes=12,
        gnss_id_offset=0,
        sv_id_offset=1,
        signal_id_offset=None,
        cn0_offset=2,
        quality_offset=8,
        lock_table=_CARRIER_LOCKED,
    ),
    "NAV-SVINFO": SignalLayout(
        header_bytes=8,
        row_count_offset=4,
        row_bytes=12,
        gnss_id_offset=None,
        sv_id_offset=1,
        signal_id_offset=None,
        cn0_offset=4,
        quality_offset=3,
        lock_table=_CARRIER_LOCKED,
    ),
}
