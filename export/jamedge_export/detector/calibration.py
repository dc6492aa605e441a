"""Selection of the alarm threshold that gives a target false alarm rate."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np

from jamedge.detector.alarm import Thresholds
from jamedge_export.datasets.recordings import Recording
from jamedge_export.datasets.trace import Scorer
from jamedge_export.metrics import DetectionCounts, Mask

# From a recording's index and a threshold to whether each of its seconds is in alarm.
Predictor = Callable[[int, float], Mask]

# The alarm rules sustain a persistent alarm, so a lower value only prolongs false alarms.
OFF_THRESHOLD = 0.85
UNCALIBRATED_THRESHOLDS = Thresholds(on=0.99, off=OFF_THRESHOLD)
_ON_THRESHOLDS = [round(float(1 / (1 + np.exp(-logit))), 5) for logit in np.arange(3.5, 7.0, 0.1)]
_MAX_MEAN_FALSE_ALARM_S = 30  # with the target rate, this limits the time in false alarm


def calibrate_thresholds(
    recordings: Sequence[Recording], scorers: Mapping[str, Scorer], max_false_alarms_per_hour: float
) -> tuple[Thresholds, float | None]:
    """Return the most sensitive thresholds within the limit, and their false alarms per hour."""
    on_threshold, counts = find_lowest_threshold(
        recordings,
        create_predictor(recordings, scorers.__getitem__),
        _ON_THRESHOLDS,
        max_false_alarms_per_hour,
        max_false_positive_rate=max_false_alarms_per_hour * _MAX_MEAN_FALSE_ALARM_S / 3600,
    )
    thresholds = Thresholds(on=on_threshold, off=OFF_THRESHOLD)
    return thresholds, counts.compute_scores()["false_alarms_per_hour"]


def create_predictor(
    recordings: Sequence[Recording], get_scorer: Callable[[str], Scorer]
) -> Predictor:
    """Score each recording once with its source's scorer, for replay at any `on` threshold."""
    candidate_scores = [
        recording.trace.score_candidates(get_scorer(recording.source)) for recording in recordings
    ]

    def predict_jammed(index: int, on_threshold: float) -> Mask:
        thresholds = Thresholds(on=on_threshold, off=OFF_THRESHOLD)
        return recordings[index].trace.predict_from_scores(candidate_scores[index], thresholds)

    return predict_jammed


def find_lowest_threshold(
    recordings: Sequence[Recording],
    predictor: Predictor,
    thresholds: Sequence[float],
    max_false_alarms_per_hour: float,
    max_false_positive_rate: float = 1.0,
) -> tuple[float, DetectionCounts]:
    """Search the ascending `thresholds` from the highest down, until a limit is exceeded.

    Returns:
        The last threshold within both limits, or else the highest one, and its counts.
    """
    selected = None
    for threshold in reversed(thresholds):
        counts = DetectionCounts.sum_counts(
            recording.count_detections(predictor(index, threshold))
            for index, recording in enumerate(recordings)
        )
        scores = counts.compute_scores()
        if selected and (
            (scores["false_alarms_per_hour"] or 0.0) > max_false_alarms_per_hour
            or (scores["clean_share_in_alarm"] or 0.0) > max_false_positive_rate
        ):
            break
        selected = threshold, counts
    assert selected
    return selected
