"""A cumulative test statistic, for a jammer that ramps up, passes by or varies in level.

Each second adds or subtracts points, by the network's log-odds and the depth of the drop. At or
above `_ALARM_POINTS`, any significant drop in the same bands is an alarm.
"""

from collections.abc import Container, Sequence
from math import log

from jamedge.core.bands import L1
from jamedge.detector.resampler import DropCandidate, SecondSample

NEW_DROP_INTEGRAL_DB_S = 300.0  # a drop with a smaller `drop_integral_db_s` is new
# Above this `drop_integral_db_s`, drop depth adds nothing to the statistic, because indoor
# attenuation is also deep and persistent.
_OLD_DROP_INTEGRAL_DB_S = 400.0
_MIN_POINTS, _ALARM_POINTS, _MAX_POINTS = -30.0, 17.0, 190.0
_MAX_PENALTY, _NO_DROP_PENALTY = 0.9, 2.0  # per second, with a drop and without
_ALARM_PENALTY, _ALARM_PENALTY_PER_ODDS = 0.13, 0.09  # from `_ALARM_POINTS`
_NEUTRAL_ODDS, _STRICTNESS = 5.4, 0.4  # a higher alarm threshold lowers all points
_SHALLOW_DB, _SHALLOW_WIDTHS, _LOST_DB = 6.2, 3.8, 8.0
_POINTS_PER_DB, _MAX_DEPTH_DB, _OLD_DEPTH_DB = 0.48, 10.5, -1.0
_DEEPENED_DB = 4.0  # a drop that deepens by this, plus the noise, adds points again
_NEUTRAL_CONTRAST, _POINTS_PER_CONTRAST, _MAX_CONTRAST_POINTS = 1.5, 1.0, 2.5
_MIN_LOST_FRACTION, _LOSS_POINTS, _MIN_LOSS_ODDS = 0.6, 1.2, -2.5
_UNTRACKED_POINTS = 0.15
_NEUTRAL_SCATTER, _POINTS_PER_SCATTER, _MAX_SCATTER_POINTS = 0.65, 4.0, 4.0
_ONSET_DB_S, _MAX_SCATTER_NOISE_DB = 40.0, 1.8
_CLEAR_DB = 6.5


class EvidenceAccumulator:
    """The statistic of one receiver, and the bands that have contributed to it."""

    def __init__(self, threshold: float) -> None:
        self._bias = _STRICTNESS * (_compute_log_odds(threshold) - _NEUTRAL_ODDS)
        self._points = 0.0
        self.bands: set[int] = set()  # those that have added points

    @property
    def is_sustained(self) -> bool:
        """Whether the statistic exceeds what a bridge or a tunnel entrance can produce."""
        return self._points >= 4 * _ALARM_POINTS

    def add_evidence(
        self,
        sample: SecondSample,
        scores: Sequence[float],
        primary_bands: Container[int],
        step_s: int,
    ) -> None:
        """Add the highest points among `primary_bands`. Other bands only join their alarm."""
        max_points, penalty, down = -_MAX_PENALTY, _MAX_PENALTY, False
        for band, score in zip(sample.candidates, scores, strict=True):
            is_primary = band.band in primary_bands
            if band.is_settled or (not is_primary and band.band in self.bands):
                continue
            odds = _compute_log_odds(score)
            points = _compute_points(band, odds, sample.status == "empty") - self._bias
            if points > 0:
                self.bands.add(band.band)
            if is_primary:
                refuted = odds < 0 and band.tracked and band.drop_db >= _CLEAR_DB
                penalty = min(penalty, _ALARM_PENALTY - _ALARM_PENALTY_PER_ODDS * odds * refuted)
                max_points, down = max(max_points, points), down or _has_significant_drop(band)
        if max_points <= 0 and not down:
            self.decay_evidence(step_s)
        else:
            points = max(max_points, -penalty) if self._points >= _ALARM_POINTS else max_points
            self._add_points(points, step_s, _MIN_POINTS)

    def decay_evidence(self, step_s: int) -> None:
        if self._points > 0:
            self._add_points(-max(_NO_DROP_PENALTY, self._points / 20), step_s, 0.0)
        elif self._points:
            self._points *= 0.8 if self._points < -0.5 else 0.0

    def sustains_alarm(self, band: DropCandidate) -> bool:
        return (
            self._points >= _ALARM_POINTS
            and band.band in self.bands
            and _has_significant_drop(band)
        )

    def _add_points(self, points: float, step_s: int, min_points: float) -> None:
        # An epoch after a gap is weighted sublinearly in `step_s`.
        self._points = min(
            max(self._points + points * min(step_s, 5) ** 0.8, min_points), _MAX_POINTS
        )
        if self._points <= 0:
            self.bands.clear()


def _has_significant_drop(band: DropCandidate) -> bool:
    return band.is_held or band.drop_db >= _CLEAR_DB


def _compute_log_odds(score: float) -> float:
    return log((score + 1e-6) / (1 - score + 1e-6))


def _is_scatter_informative(band: DropCandidate) -> bool:
    """Scatter is unreliable at an onset, which some signals lag, and on noisy receivers."""
    return (
        band.drop_integral_db_s > _ONSET_DB_S
        and band.noise_db < _MAX_SCATTER_NOISE_DB
        and not band.is_unreversed
    )


def _compute_points(band: DropCandidate, odds: float, empty: bool) -> float:
    depth_db = band.min_drop_db + _LOST_DB * max(band.lost, 0.0)
    depth_db -= max(_SHALLOW_DB, _SHALLOW_WIDTHS * band.noise_db)
    new_db = _MAX_DEPTH_DB * (1 - band.drop_integral_db_s / _OLD_DROP_INTEGRAL_DB_S)
    depth_limit_db = max(new_db, band.deepened_db - band.noise_db - _DEEPENED_DB, _OLD_DEPTH_DB)
    points = odds + _POINTS_PER_DB * min(depth_db, depth_limit_db, _MAX_DEPTH_DB)
    if band.band == L1 and band.contrast > _NEUTRAL_CONTRAST and new_db > 0 and band.drop_db > 5:
        selective = _POINTS_PER_CONTRAST * (band.contrast - _NEUTRAL_CONTRAST)
        points += min(selective, _MAX_CONTRAST_POINTS)
    # Under a roof, satellites fall unequally.
    if band.scatter > _NEUTRAL_SCATTER and _is_scatter_informative(band):
        points -= min(_POINTS_PER_SCATTER * (band.scatter - _NEUTRAL_SCATTER), _MAX_SCATTER_POINTS)
    if not band.tracked:
        points = min(points, 0.0 if band.is_abrupt else _UNTRACKED_POINTS)
    # A phone that drops weak signals shows a jammer only as a loss of satellites.
    is_losing_satellites = (
        band.lost > _MIN_LOST_FRACTION
        and band.drop_integral_db_s < NEW_DROP_INTEGRAL_DB_S
        and odds > _MIN_LOSS_ODDS
    )
    if is_losing_satellites and not (band.is_abrupt or empty):
        return max(points, _LOSS_POINTS)
    return points
