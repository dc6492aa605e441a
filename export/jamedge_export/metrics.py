"""Scores of per-second predictions against the ground truth."""

from collections.abc import Iterable
from dataclasses import astuple, dataclass, field
from typing import Self

import numpy as np
from numpy.typing import NDArray

Mask = NDArray[np.bool_]
MIN_ALARM_GAP_S = 10  # alarms separated by less count as one


def find_runs(mask: Mask) -> NDArray[np.intp]:
    """Return the start index and the exclusive end index of each run of True."""
    return np.flatnonzero(np.diff(np.r_[False, mask, False])).reshape(-1, 2)


def find_alarms(predicted: Mask) -> NDArray[np.intp]:
    """Return the runs of `predicted`, merging those less than `MIN_ALARM_GAP_S` apart."""
    runs = find_runs(predicted)
    if not len(runs):
        return runs
    is_gap = runs[1:, 0] - runs[:-1, 1] >= MIN_ALARM_GAP_S
    return np.stack([runs[np.r_[True, is_gap], 0], runs[np.r_[is_gap, True], 1]], axis=1)


@dataclass
class DetectionCounts:
    """Counts of seconds, alarms and jamming events, which can be summed over recordings."""

    true_positives: int = 0
    false_positives: int = 0
    false_negatives: int = 0
    true_negatives: int = 0
    interior_seconds: int = 0  # scored, and not adjacent to an edge of the ground truth
    correct_interior_seconds: int = 0
    false_alarm_count: int = 0
    event_count: int = 0
    delays_s: list[int] = field(default_factory=list)  # one for each detected event

    @classmethod
    def from_predictions(cls, predicted: Mask, jammed: Mask, scored: Mask) -> Self:
        """Count the `scored` seconds. An alarm that overlaps an unscored second is not false."""
        is_edge = np.diff(jammed)
        interior = scored & ~(np.r_[is_edge, False] | np.r_[False, is_edge])
        clean = scored & ~jammed
        events = [predicted[start:end] for start, end in find_runs(jammed)]
        alarms = find_alarms(predicted)
        return cls(
            true_positives=int((predicted & jammed).sum()),
            false_positives=int((predicted & clean).sum()),
            false_negatives=int((~predicted & jammed).sum()),
            true_negatives=int((~predicted & clean).sum()),
            interior_seconds=int(interior.sum()),
            correct_interior_seconds=int((interior & (predicted == jammed)).sum()),
            false_alarm_count=sum(bool(clean[start:end].all()) for start, end in alarms),
            event_count=len(events),
            delays_s=[int(event.argmax()) for event in events if event.any()],
        )

    @classmethod
    def sum_counts(cls, parts: Iterable[Self]) -> Self:
        """Add the counts of `parts`, and concatenate their delays."""
        sums = astuple(cls())
        for part in parts:
            sums = tuple(left + right for left, right in zip(sums, astuple(part), strict=True))
        return cls(*sums)

    def compute_scores(self) -> dict[str, float | None]:
        """Return the scores of `evaluate --json`. A ratio with a denominator of 0 is None."""
        clean_s = self.false_positives + self.true_negatives
        jammed_s = self.true_positives + self.false_negatives
        predicted_s = self.true_positives + self.false_positives
        has_events = self.event_count > 0
        return {
            "hours": (clean_s + jammed_s) / 3600,
            "accuracy": _compute_ratio(
                self.true_positives + self.true_negatives, clean_s + jammed_s
            ),
            "accuracy_off_edges": _compute_ratio(
                self.correct_interior_seconds, self.interior_seconds
            ),
            "precision": _compute_ratio(self.true_positives, predicted_s) if has_events else None,
            "recall": _compute_ratio(self.true_positives, jammed_s),
            "f1": _compute_ratio(2 * self.true_positives, predicted_s + jammed_s)
            if has_events
            else None,
            "events": self.event_count,
            "events_found": len(self.delays_s),
            "median_delay_s": float(np.median(self.delays_s)) if self.delays_s else None,
            "false_alarms": self.false_alarm_count,
            "false_alarms_per_hour": _compute_ratio(3600 * self.false_alarm_count, clean_s),
            "clean_share_in_alarm": _compute_ratio(self.false_positives, clean_s),
            "true_positive": self.true_positives,
            "false_positive": self.false_positives,
            "false_negative": self.false_negatives,
            "true_negative": self.true_negatives,
        }


def _compute_ratio(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
