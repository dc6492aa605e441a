"""Local maxima of the received power, which are candidates for jammer positions."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from jamedge.localizer.array_types import Floats, Ints
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.inputs.nearest_neighbours import find_nearest_neighbours
from jamedge.localizer.inputs.observations import Observations, compute_effective_rss_db

MIN_PEAK_OBSERVATIONS = 4
_MAX_DETECTIONS, _MAX_NON_DETECTIONS, _MAX_CANDIDATES = 3000, 3000, 500
_CORNER_LOSS_DB = 15.0  # in streets, the median neighbour may be behind a corner
_MIN_DECAY_EXPONENT = 3.3  # of the level around a maximum
_MIN_PROMINENCE_DB = 5.0  # of another maximum above that decay


class PeakCandidates(NamedTuple):
    """The strongest observations, with local levels that suppress a single outlier or echo."""

    observations: Observations
    rows: Ints  # of each candidate in `observations`
    xy_m: Floats
    local_level_db: Floats
    radius_m: Floats  # of the neighbourhood
    isolated_fraction: float  # of observations that are far stronger than their neighbours

    def estimate_p0_db(self, index: int) -> float:
        """Return the level at 1 m of a jammer at candidate `index`, assuming free space."""
        return float(self.local_level_db[index] + 20 * np.log10(self.radius_m[index] / 1.5))

    def iterate_local_maxima(self) -> Iterator[int]:
        """Yield, strongest first, the candidates that a stronger one's decay does not explain."""
        level_db = self.local_level_db.copy()
        while level_db[index := int(level_db.argmax())] > -np.inf:
            yield index
            gap_m, radius_m = compute_distances(self.xy_m, self.xy_m[index]), self.radius_m[index]
            decay_db = level_db[index] - 10 * _MIN_DECAY_EXPONENT * np.log10(0.1 + gap_m / radius_m)
            suppressed = (gap_m < 1.5 * radius_m) | (level_db < decay_db + _MIN_PROMINENCE_DB)
            level_db[suppressed] = -np.inf


def find_peak_candidates(observations: Observations) -> PeakCandidates:
    """Compute the local levels. Requires `MIN_PEAK_OBSERVATIONS`.

    Neighbourhoods are small, to keep peaks sharp, unless many isolated levels indicate outliers.
    """
    observations = _subsample_observations(observations)
    level_db = np.where(observations.detected, compute_effective_rss_db(observations), -np.inf)
    detection_count = int(np.count_nonzero(observations.detected))
    rows = np.argsort(-level_db, kind="stable")[: min(detection_count, _MAX_CANDIDATES)]
    own_db = level_db[rows]
    for size in (3 if detection_count < 40 else 5, max(5, min(detection_count // 6, 13)) | 1):
        neighbours, range_m = find_nearest_neighbours(observations.xy_m, rows, size - 1)
        sorted_db = np.sort(np.column_stack([own_db, level_db[neighbours]]))
        median_db, upper_db = sorted_db[:, size // 2], sorted_db[:, size // 2 + (size > 3)]
        local_db = np.min([own_db, upper_db, median_db + _CORNER_LOSS_DB], axis=0)
        isolated = (own_db > local_db + 15) & (own_db > local_db.max() - 25)
        if isolated.sum() <= max(2, 0.02 * len(observations)):
            break
    return PeakCandidates(
        observations=observations,
        rows=rows,
        xy_m=observations.xy_m[rows],
        local_level_db=local_db + 1e-4 * own_db,
        radius_m=range_m[:, -1] + 1,
        isolated_fraction=isolated.sum() / len(level_db),
    )


def _subsample_observations(observations: Observations) -> Observations:
    detection_count = np.count_nonzero(observations.detected)
    rate = min(1.0, _MAX_DETECTIONS / detection_count)
    non_detection_rate = min(rate, _MAX_NON_DETECTIONS / (len(observations) - detection_count + 1))
    probability = np.where(observations.detected, rate, non_detection_rate)
    return observations[np.random.default_rng(0).random(len(observations)) < probability]
