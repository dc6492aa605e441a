"""A recording as matrices with one row per second, which is the simulator's working form."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jamedge.core.bands import BAND_INDEX, BANDS
from jamedge.core.epoch import BAND_SHIFT, PHASE_UNKNOWN, SYSTEM_SHIFT, Agc, Epoch, Signals
from jamedge.detector.timeline import Timeline

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class RecordingMatrix:
    """The observations of one receiver. Row t is second t."""

    keys: NDArray[np.int32]  # [signal]
    cn0_dbhz: Floats  # [second, signal]; NaN where not tracked
    phase: NDArray[np.int8]  # [second, signal]
    gain_db: Floats  # [second, band]; NaN where the receiver provides none
    has_epoch: NDArray[np.bool_]  # [second]

    def __len__(self) -> int:
        return len(self.has_epoch)

    @property
    def signal_bands(self) -> NDArray[np.int32]:
        """The index in `BANDS` of each signal."""
        return self.keys >> BAND_SHIFT

    @property
    def signal_systems(self) -> NDArray[np.int32]:
        """The index in `SYSTEMS` of each signal."""
        return self.keys >> SYSTEM_SHIFT & 7

    @classmethod
    def from_epochs(cls, epochs: Iterable[Epoch], max_gap_s: int = 120) -> Self:
        """Keep the epoch that the detector would use each second. Shorten gaps to `max_gap_s`."""
        timeline, last_second, row = Timeline(), -1, -1
        observations: list[tuple[int, Signals, tuple[Agc, ...]]] = []
        for epoch in epochs:
            for timed in timeline.assign_second(epoch):
                if timed.epoch.signals is not None and timed.second > last_second:
                    row += min(timed.second - last_second, max_gap_s) if observations else 1
                    last_second = timed.second
                    observations.append((row, timed.epoch.signals, timed.epoch.agc))
        epoch_keys = [signals.keys for _, signals, _ in observations]
        keys = np.unique(np.concatenate([np.zeros(0, np.int32), *epoch_keys]))
        matrix = cls.create_empty(keys, row + 1)
        for row, signals, readings in observations:
            columns = np.searchsorted(keys, signals.keys)
            matrix.has_epoch[row] = True
            matrix.cn0_dbhz[row, columns] = signals.cn0_dbhz
            if signals.phase is not None:
                matrix.phase[row, columns] = signals.phase
            for reading in readings:
                if reading.gain_db is not None:
                    matrix.gain_db[row, BAND_INDEX[reading.band]] = reading.gain_db
        return matrix

    @classmethod
    def create_empty(cls, keys: NDArray[np.int32], duration_s: int) -> Self:
        """Return `duration_s` rows with no epoch."""
        return cls(
            keys=keys,
            cn0_dbhz=np.full((duration_s, len(keys)), np.nan),
            phase=np.full((duration_s, len(keys)), PHASE_UNKNOWN, np.int8),
            gain_db=np.full((duration_s, len(BANDS)), np.nan),
            has_epoch=np.zeros(duration_s, bool),
        )

    def select_rows(self, row_indices: NDArray[np.intp]) -> Self:
        """Return the seconds at `row_indices`, in that order."""
        return replace(
            self,
            cn0_dbhz=self.cn0_dbhz[row_indices],
            phase=self.phase[row_indices],
            gain_db=self.gain_db[row_indices],
            has_epoch=self.has_epoch[row_indices],
        )

    def select_signals(self, selected_mask: NDArray[np.bool_]) -> Self:
        """Return the columns in `selected_mask`, as from a receiver that tracks fewer signals."""
        cn0_dbhz, phase = self.cn0_dbhz[:, selected_mask], self.phase[:, selected_mask]
        return replace(self, keys=self.keys[selected_mask], cn0_dbhz=cn0_dbhz, phase=phase)

    def loop_rows(self, duration_s: int, start_s: int = 0) -> Self:
        """Alternate forward and reverse playback, which extends a log with no discontinuity."""
        cycle_s = (start_s + np.arange(duration_s)) % (2 * len(self))
        return self.select_rows(np.minimum(cycle_s, 2 * len(self) - 1 - cycle_s))

    def apply_duty_cycle(self, period_s: int, active_s: int = 1) -> Self:
        """Keep only the epochs in the first `active_s` seconds of each `period_s`."""
        is_active = np.arange(len(self)) % period_s < active_s
        return replace(self, has_epoch=self.has_epoch & is_active)

    def remove_agc(self) -> Self:
        """Return the recording as from a receiver that provides no gain."""
        return replace(self, gain_db=np.full_like(self.gain_db, np.nan))

    def to_epochs(self, start_s: float = 0.0) -> list[Epoch]:
        """Convert the rows that have an epoch. Row 0 is at Unix time `start_s`."""
        is_tracked = ~np.isnan(self.cn0_dbhz)
        keys = np.broadcast_to(self.keys, is_tracked.shape)[is_tracked]
        cn0_dbhz, phase = self.cn0_dbhz[is_tracked], self.phase[is_tracked]
        offsets = [0, *np.cumsum(is_tracked.sum(axis=1)).tolist()]
        agc_bands = np.flatnonzero(~np.isnan(self.gain_db).all(axis=0)).tolist()
        gains_db = self.gain_db[:, agc_bands].tolist()
        result = []
        for second in np.flatnonzero(self.has_epoch).tolist():
            span = slice(offsets[second], offsets[second + 1])
            readings = zip(agc_bands, gains_db[second], strict=True)
            agc = [Agc(BANDS[band], gain_db=gain) for band, gain in readings if gain == gain]
            signals = Signals(keys[span], cn0_dbhz[span], phase[span])
            result.append(Epoch(start_s + second, signals, agc=agc))
        return result
