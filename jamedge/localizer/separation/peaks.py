"""Selection of the peak candidates that belong to separate jammers."""

from itertools import islice
from typing import NamedTuple

import numpy as np

from jamedge.localizer.array_types import Floats, Mask
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.inputs.observations import Observations
from jamedge.localizer.separation.peak_candidates import (
    MIN_PEAK_OBSERVATIONS,
    PeakCandidates,
    find_peak_candidates,
)
from jamedge.localizer.separation.peak_classifier import classify_pairs

CANDIDATE_BATCH_SIZE = 4  # classified together; the search ends at a batch with no new jammer
# The log-odds required for a second jammer, interpolated from the distance between the peaks. Few
# jammers have a range of kilometres, so the threshold is lower for a remote peak.
_THRESHOLD_DISTANCES_M, _THRESHOLD_LOG_ODDS = (1500.0, 3000.0), (2.0, -1.0)
_MIN_OBSERVATIONS_BETWEEN = 3  # two peaks, to show the minimum there; not required if remote
_MAX_PEAKS = 16  # in one region


class Peak(NamedTuple):
    xy_m: Floats
    p0_db: float


def find_peaks(observations: Observations) -> list[Peak]:
    """Return each jammer's approximate position and level at 1 m, the strongest first."""
    if len(observations) < MIN_PEAK_OBSERVATIONS:
        return []
    candidates = find_peak_candidates(observations)
    maxima = candidates.iterate_local_maxima()
    peaks, previous_count = list(islice(maxima, 1)), 0
    while previous_count < len(peaks) < _MAX_PEAKS and (
        batch := list(islice(maxima, CANDIDATE_BATCH_SIZE))
    ):
        previous_count = len(peaks)
        separate = _find_separate_pairs(candidates, [(peaks[0], index) for index in batch])
        for index in np.compress(separate, batch).tolist():
            pairs = [(peak, index) for peak in peaks[1:]]
            if not pairs or _find_separate_pairs(candidates, pairs).all():
                peaks.append(index)
    return [Peak(candidates.xy_m[i], candidates.estimate_p0_db(i)) for i in peaks[:_MAX_PEAKS]]


def _find_separate_pairs(candidates: PeakCandidates, pairs: list[tuple[int, int]]) -> Mask:
    first_m, second_m = candidates.xy_m[np.transpose(pairs)]
    gap_m = compute_distances(first_m, second_m)
    threshold = np.interp(gap_m, _THRESHOLD_DISTANCES_M, _THRESHOLD_LOG_ODDS)
    separate: Mask = classify_pairs(candidates, pairs) > threshold
    for i in np.flatnonzero(separate & (gap_m < _THRESHOLD_DISTANCES_M[0])):
        midpoint_m = (first_m[i] + second_m[i]) / 2
        between = compute_distances(candidates.observations.xy_m, midpoint_m) < gap_m[i] / 4
        separate[i] = np.count_nonzero(between) >= _MIN_OBSERVATIONS_BETWEEN
    return separate
