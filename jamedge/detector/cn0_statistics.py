"""Reduce an epoch's signals to a few numbers a band.

Jamming lowers every satellite in a band by the same amount. Blockage and multipath lower them
unequally. So each satellite's offset from the others in its band is tracked, and a change is split
into a common part and the spread around it.
"""

from bisect import bisect, bisect_left
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jamedge.core.bands import BANDS
from jamedge.core.epoch import BAND_SHIFT, PHASE_LOST, PRN_SHIFT, Signals

TOP_SIGNAL_COUNT = 4  # a mean of all signals would rise as the weak ones are lost
_PATTERN_S = 30.0
_EXPIRY_S = 300  # a satellite that was away for longer has moved
_BAND_OFFSET_DB = 1000.0  # added for each band, so that one sort orders all bands
_SEMI_CODELESS = ord("W")  # this L2 depends on L1 and drops with it, so any other code is better
_WITHOUT_PRN = ~(255 << PRN_SHIFT)
_BAND_EDGES = np.arange(len(BANDS) + 1)
_SLOTS = len(BANDS) << BAND_SHIFT - PRN_SHIFT


@dataclass(slots=True)
class BandStatistics:
    """One band in one epoch. Falls are positive, in dB."""

    tracked: int
    top_dbhz: list[float]  # up to `TOP_SIGNAL_COUNT`, strongest first
    common_db: float  # running sum of the falls that the satellites share; its zero is arbitrary
    least_affected_margin_db: float  # how much less than that the least affected satellites fell
    spread_db: float  # quartile range of the falls
    step_db: float  # median fall since the last epoch
    step_spread_db: float
    changed: int  # signals whose C/N0 is not the same as in the last epoch
    unlocked: float  # fraction of the signals that have lost carrier phase


class _Layout(NamedTuple):
    """One signal for each satellite and band, in band order."""

    rows: NDArray[np.intp]  # in the epoch
    slots: NDArray[np.intp]  # in the tracker's memory
    band: NDArray[np.intp]
    band_offset_db: NDArray[np.floating]
    spans: list[tuple[int, ...]]  # from `_compute_span`
    keys: list[int]  # of all the epoch's signals


@lru_cache(maxsize=1024)
def _compute_span(band: int, first: int, end: int) -> tuple[int, ...]:
    """A band and its size. Then, of its sorted rows: the first, the end of the top, the lower
    quartile, the two in the middle, and the upper quartile."""
    count = end - first
    middle = first + (count - 1) // 2, first + count // 2
    return (
        band,
        count,
        first,
        first + min(count, TOP_SIGNAL_COUNT),
        first + count // 4,
        *middle,
        end - 1 - count // 4,
    )


@lru_cache(maxsize=32)  # weak signals are intermittent, so a few sets of keys recur
def _compute_layout(packed_keys: bytes) -> _Layout:
    keys = np.frombuffer(packed_keys, np.int32)
    slots = keys.astype(np.intp) >> PRN_SHIFT
    rows = slots.argsort(kind="stable")
    if len(set(slots.tolist())) < len(slots):  # of a satellite's codes in one band, the last
        rows = np.lexsort((keys & 255 != _SEMI_CODELESS, slots))
        rows = rows[np.diff(slots[rows], append=-1) != 0]
    slots = slots[rows]
    band = slots >> BAND_SHIFT - PRN_SHIFT
    ends = band.searchsorted(_BAND_EDGES).tolist()
    spans = [
        _compute_span(index, first, end)
        for index, (first, end) in enumerate(pairwise(ends))
        if first < end
    ]
    return _Layout(rows, slots, band, band * _BAND_OFFSET_DB, spans, keys.tolist())


class Cn0Tracker:
    """Holds each satellite's mean C/N0 relative to the others in its band."""

    def __init__(self) -> None:
        self._common = [0.0] * len(BANDS)
        self._now_s = 0
        self._seen: set[int] = set()
        # By satellite and band: the state, and the second until which it holds.
        self._memory = np.zeros((3, _SLOTS))
        self._expiry_s = np.zeros(_SLOTS, np.int64)
        self._keys = b""
        self._layout = _compute_layout(b"")
        self._state = np.zeros((3, 0))  # 0, pattern and last C/N0 of the signals now tracked
        self._falls: list[float] = []

    def update_from_signals(self, signals: Signals, second: int) -> dict[int, BandStatistics]:
        """Return the statistics of the bands that have signals, by index."""
        keys = signals.keys.astype(np.int32, copy=False).tobytes()
        if keys != self._keys or second - self._now_s > _EXPIRY_S:
            self._switch_layout(keys, signals, second)
        rate = min(0.5, (second - self._now_s) / _PATTERN_S)
        self._now_s = second
        layout, state, commons = self._layout, self._state, self._common
        cn0 = signals.cn0_dbhz[layout.rows]
        changes = state - cn0
        ordered = changes + layout.band_offset_db
        ordered.sort()
        np.subtract(
            layout.band_offset_db, ordered[0], out=ordered[0]
        )  # C/N0 again, strongest first
        levels, falls, steps = ordered.tolist()
        self._falls = falls
        phase = b"" if signals.phase is None else signals.phase[layout.rows].tobytes()
        band_statistics = {}
        for band, count, first, top, lower, below, above, upper in layout.spans:
            offset_db = band * _BAND_OFFSET_DB
            common = commons[band] = (falls[below] + falls[above]) * 0.5 - offset_db
            band_statistics[band] = BandStatistics(
                count,
                levels[first:top],
                common,
                common + offset_db - falls[lower],
                falls[upper] - falls[lower],
                (steps[below] + steps[above]) * 0.5 - offset_db,
                steps[upper] - steps[lower],
                count - bisect(steps, offset_db) + bisect_left(steps, offset_db),
                phase.count(PHASE_LOST, first, first + count) / count,
            )
        state[1] -= rate * (changes[1] - np.array(commons)[layout.band])
        state[2] = cn0
        return band_statistics

    def get_signal_types(self, additional: Signals | None = None) -> frozenset[int]:
        """Return the keys, without the PRN, of the signals tracked so far, and in `additional`."""
        keys = self._seen.union(additional.keys.tolist() if additional else ())
        return frozenset([key & _WITHOUT_PRN for key in keys])

    def count_unaffected(self, band: int, drop_db: float) -> int:
        """Count how many of the band's satellites show less than half of a drop."""
        limit = band * _BAND_OFFSET_DB + self._common[band] - drop_db / 2
        return bisect(self._falls, limit) - bisect(self._falls, (band - 0.5) * _BAND_OFFSET_DB)

    def _switch_layout(self, keys: bytes, signals: Signals, second: int) -> None:
        """Store the state of the previous set of signals, and load that of the new set."""
        old = self._layout.slots  # row by row is several times faster than all at once
        self._memory[1][old], self._memory[2][old] = self._state[1], self._state[2]
        self._expiry_s[old] = self._now_s + _EXPIRY_S
        self._keys, self._layout = keys, (layout := _compute_layout(keys))
        self._seen.update(layout.keys)
        self._state = state = self._memory.take(layout.slots, axis=1)
        new = self._expiry_s[layout.slots] < max(second, 1)
        for index in new.nonzero()[0].tolist():
            state[2, index] = cn0 = signals.cn0_dbhz[layout.rows[index]]
            state[1, index] = cn0 + self._common[layout.band[index]]
