"""The 18 candidate features of one band in one second, and the rolling window that holds them.

None depends on the receiver's make, the date or the location, and each has a neutral value for a
receiver that gives C/N0 alone.
"""

from collections import deque
from collections.abc import Iterable
from math import sqrt
from struct import Struct

import numpy as np
from numpy.typing import NDArray

from jamedge.core.bands import L1
from jamedge.core.epoch import Agc, Signals
from jamedge.detector.agc import AgcBaseline, AgcTracker
from jamedge.detector.baseline import Baseline
from jamedge.detector.cn0_statistics import Cn0Tracker

WINDOW_S = 10
FEATURES = (
    "drop",
    "drop_over_noise",
    "best_drop",
    "recent_drop",
    "least_drop",
    "step",
    "sharpness",
    "scatter",
    "churn",
    "onset",
    "unison",
    "duration",
    "lost",
    "witnesses",
    "phase_loss",
    "contrast",
    "usual_spread",
    "gain_drop",
)
_MAX_DURATION_S = 60.0  # examples of longer drops are too few to learn differences between them
_ROW = Struct(f"={len(FEATURES)}f")  # packed, so that a window becomes an array with no loop
_MIN_TRACKED_COUNT = 2.5  # with fewer satellites, one that sets looks like a jammer


def unpack_windows(windows: Iterable[bytes]) -> NDArray[np.float32]:
    """Return packed windows as [window, second, feature]."""
    return np.frombuffer(b"".join(windows), np.float32).reshape(-1, WINDOW_S, len(FEATURES))


class BandState:
    """One frequency group of one receiver."""

    __slots__ = (
        "baseline",
        "contrast",
        "contrast_db",
        "gain",
        "index",
        "last_tracked_drop_db",
        "statistics",
        "window",
    )

    def __init__(self, index: int, baseline: Baseline) -> None:
        self.index = index
        self.baseline = baseline
        self.statistics = baseline.create_empty_statistics()
        self.gain: AgcBaseline | None = None
        self.contrast_db = 0.0  # how much less the least affected other band has dropped
        self.contrast = 0.0  # the same, normalized by its mean
        self.last_tracked_drop_db = 0.0
        self.window: deque[bytes] = deque([bytes(_ROW.size)] * WINDOW_S, WINDOW_S)

    def pack_features(self) -> bytes:
        """Return this second's values, in the order of `FEATURES`."""
        baseline, statistics = self.baseline, self.statistics
        return _ROW.pack(
            baseline.drop_db,
            baseline.drop_db / baseline.noise_db,
            baseline.best_drop_db,
            baseline.recent_db,
            baseline.common_mode,
            baseline.step_db,
            baseline.sharpness,
            3.0 * baseline.scatter,
            baseline.excess_step_spread_db,
            baseline.onset,
            baseline.peak_common_mode,
            baseline.drop_s if baseline.drop_s < _MAX_DURATION_S else _MAX_DURATION_S,
            10.0 * baseline.lost,
            sqrt(statistics.tracked),
            10.0 * (statistics.unlocked - baseline.unlocked),
            self.contrast,
            baseline.spread_db,
            self.gain.drop_db if self.gain else 0.0,
        )


class FeatureExtractor:
    """Converts a receiver's epochs into a window of features for each band."""

    def __init__(self) -> None:
        self.bands: dict[int, BandState] = {}
        self.ready_bands: list[BandState] = []  # those with a baseline and enough satellites
        self.candidates: list[BandState] = []  # those with a drop, which the network scores
        self.agc = AgcTracker()
        self.cn0_tracker = Cn0Tracker()
        self._second: int | None = None

    def update_agc(self, readings: tuple[Agc, ...], second: int, tracking: bool) -> None:
        """Process AGC readings, which may arrive between epochs."""
        is_undisturbed = tracking and not any(
            band.baseline.drop_db > 2.0 for band in self.ready_bands
        )
        self.agc.update(readings, second, is_undisturbed)

    def update_from_signals(self, signals: Signals, second: int) -> None:
        """Process the epoch of `second`. Skipped seconds repeat the previous features."""
        step_s = 1 if self._second is None else second - self._second
        self._second, elapsed_s = second, float(step_s)
        band_statistics = self.cn0_tracker.update_from_signals(signals, second)
        for index in band_statistics.keys() - self.bands.keys():
            self.bands[index] = BandState(index, Baseline.from_first_epoch(band_statistics[index]))
            self.bands = dict(sorted(self.bands.items()))
        self.ready_bands = ready_bands = []
        for index, band in self.bands.items():
            baseline = band.baseline
            band.statistics = statistics = (
                band_statistics.get(index) or baseline.create_empty_statistics()
            )
            band.gain = gain = self.agc.get_for_band(index, second) if self.agc.evidence else None
            baseline.update(
                statistics, elapsed_s, gain is not None and gain.is_down, not band_statistics
            )
            if statistics.tracked:
                band.last_tracked_drop_db = baseline.drop_db
            if baseline.is_ready and (baseline.tracked >= _MIN_TRACKED_COUNT or index == L1):
                ready_bands.append(band)
        self._append_features(step_s)

    def _append_features(self, step_s: int) -> None:
        """Compute each ready band's contrast with the others, and append its features."""
        drops = sorted([band.baseline.drop_db for band in self.ready_bands])
        has_other_bands, self.candidates = len(drops) > 1, []
        for band in self.ready_bands:
            baseline = band.baseline
            drop = baseline.drop_db
            if drop > 0.5 + baseline.noise_db or (baseline.drop_integral_db_s and baseline.is_held):
                self.candidates.append(band)
            if has_other_bands:
                other_drop_db = drops[1] if drop == drops[0] else drops[0]
                band.contrast_db = drop - other_drop_db if other_drop_db > 0.0 else drop
                band.contrast = baseline.update_contrast(other_drop_db)
            if step_s > 1:
                band.window.extend([band.window[-1]] * min(step_s - 1, WINDOW_S))
            band.window.append(band.pack_features())
