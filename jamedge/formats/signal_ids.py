"""Signal keys, common to all formats."""

from collections.abc import Iterable
from functools import lru_cache

import numpy as np

from jamedge.core.epoch import MAX_SIGNALS, SYSTEMS, Signals, pack_signal_key

NO_KEY = -1

# The band of each RINEX 4 frequency number. NavIC's S band (9) is in no group.
_BANDS = {
    "G": {"1": "L1", "2": "L2", "5": "L5"},
    "R": {"1": "G1", "4": "G1", "2": "G2", "6": "G2", "3": "E5b"},
    "E": {"1": "L1", "5": "L5", "7": "E5b", "8": "E5b", "6": "E6"},
    "C": {"2": "B1", "1": "L1", "5": "L5", "7": "E5b", "8": "E5b", "6": "E6"},
    "J": {"1": "L1", "2": "L2", "5": "L5", "6": "E6"},
    "S": {"1": "L1", "5": "L5"},
    "I": {"1": "L1", "5": "L5"},
}
# Frequency numbers that share a band with another: AltBOC with E5b, and GLONASS CDMA with FDMA.
_SECONDARY_SIGNALS = ("E8", "C8", "R4", "R6")

# The signal assumed for each system when a message does not identify one.
DEFAULT_SIGNALS = dict.fromkeys(SYSTEMS, "1C") | {"C": "2I", "I": "5A"}

# RINEX counts SBAS from PRN 100 and QZSS from PRN 192 (182 for its L1S signal).
_PRN_OFFSETS = {"S": (100,), "J": (192, 182)}


@lru_cache(maxsize=2048)
def pack_rinex_key(system: str, prn: int, signal: str) -> int:
    """Return the key of a RINEX signal such as ("G", 5, "1C"), or `NO_KEY` if it is unknown."""
    band = _BANDS.get(system, {}).get(signal[:1])
    prn -= next((offset for offset in _PRN_OFFSETS.get(system, ()) if prn > offset), 0)
    if band is None or not 0 < prn < 100:
        return NO_KEY
    code = signal[1:]
    if system + signal[0] in _SECONDARY_SIGNALS:  # lower case avoids a key collision in the band
        code = (code or "X").lower()
    return pack_signal_key(system, prn, band, code)


def find_satellite(number: int, ranges: Iterable[tuple[int, int, str, int]]) -> tuple[str, int]:
    """Return the system and PRN of a satellite `number` that spans systems, or ("", 0).

    Each of `ranges` is the first number, the last number, the system and the offset to the PRN.
    """
    matches = (
        (system, number + offset)
        for first, last, system, offset in ranges
        if first <= number <= last
    )
    return next(matches, ("", 0))


def parse_signal_table(text: str) -> dict[int, str]:
    """Return RINEX signal names by a protocol's signal ID, from text such as "0:1C 3:2L"."""
    return {int(pair[:-3]): pair[-2:] for pair in text.split()}


def build_signals(cn0_dbhz: dict[int, float], locked: dict[int, bool] | None = None) -> Signals:
    """Build signals from values by key. The caller validates the range of each C/N0."""
    count = min(len(cn0_dbhz), MAX_SIGNALS)
    return Signals(
        np.fromiter(cn0_dbhz, np.int32, count),
        np.fromiter(cn0_dbhz.values(), np.float64, count),
        None if locked is None else np.fromiter(locked.values(), np.int8, count),
    )
