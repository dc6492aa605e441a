"""The detector's features for a whole recording, on which any scorer can be replayed."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jamedge.core.epoch import Epoch
from jamedge.detector.alarm import AlarmStateMachine, Thresholds
from jamedge.detector.features import unpack_windows
from jamedge.detector.network import Array
from jamedge.detector.resampler import EpochResampler, SecondSample, Status
from jamedge_export.metrics import Mask

Scorer = Callable[[Array], Array]  # from windows of all `FEATURES` to one score per window
_BATCH_SIZE = 2048


@dataclass(frozen=True)
class Trace:
    """The output of the runtime's `EpochResampler`, with its drop candidates as arrays."""

    samples: list[SecondSample]  # the windows of their candidates are moved to `windows`
    windows: Array  # [candidate, second, feature]
    sample_indices: NDArray[np.intp]  # [candidate]
    band_indices: NDArray[np.intp]  # [candidate]

    @classmethod
    def from_epochs(cls, epochs: Iterable[Epoch]) -> Self:
        resampler = EpochResampler()
        samples: list[SecondSample] = []
        windows, sample_indices, band_indices = [], [], []
        for sample in chain(chain.from_iterable(map(resampler.push, epochs)), resampler.close()):
            for candidate in sample.candidates:
                windows.append(candidate.window)
                sample_indices.append(len(samples))
                band_indices.append(candidate.band)
                candidate.window = b""
            samples.append(sample)
        return cls(
            samples=samples,
            windows=unpack_windows(windows),
            sample_indices=np.array(sample_indices, np.intp),
            band_indices=np.array(band_indices, np.intp),
        )

    @property
    def utc_s(self) -> NDArray[np.float64]:
        """The Unix time of each second, or NaN where there is no date."""
        return np.array([sample.utc_s for sample in self.samples], np.float64)

    @property
    def measured_mask(self) -> Mask:
        """For each second, whether it has an epoch."""
        return ~self.compute_status_mask("waiting", "silent")

    def compute_status_mask(self, *statuses: Status) -> Mask:
        """Return for each second whether its status is one of `statuses`."""
        return np.array([sample.status in statuses for sample in self.samples], bool)

    def score_candidates(self, scorer: Scorer) -> Array:
        """Return one score for each candidate."""
        starts = range(0, len(self.windows), _BATCH_SIZE)
        batches = [scorer(self.windows[start : start + _BATCH_SIZE]) for start in starts]
        return np.concatenate([np.zeros(0, np.float32), *batches])

    def compute_max_per_second(self, candidate_values: Array) -> NDArray[np.float64]:
        """Return for each second the maximum of 0 and its candidates' values."""
        maxima = np.zeros(len(self.samples))
        np.maximum.at(maxima, self.sample_indices, candidate_values)
        return maxima

    def predict_from_scores(self, scores: Array, thresholds: Thresholds) -> Mask:
        """Return for each second whether the runtime's state would be `jammed`."""
        alarm, values, start, predicted = AlarmStateMachine(thresholds), scores.tolist(), 0, []
        for sample in self.samples:
            end = start + len(sample.candidates)
            predicted.append(alarm.update_state(sample, values[start:end]) == "jammed")
            start = end
        return np.array(predicted, bool)

    def predict_jammed(self, scorer: Scorer, thresholds: Thresholds) -> Mask:
        """Apply `score_candidates` and then `predict_from_scores`."""
        return self.predict_from_scores(self.score_candidates(scorer), thresholds)
