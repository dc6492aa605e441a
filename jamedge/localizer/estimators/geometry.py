"""Checks for observations that do not determine a position: collinear, too few, or only noise."""

from typing import NamedTuple

import numpy as np

from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.posterior import Posterior
from jamedge.localizer.inputs.columns import EXACT
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.inputs.observations import Observations, compute_effective_rss_db

TYPICAL_RANGE_M = 1000.0  # of a small jammer; assumed when the observations give no range
_MAX_STRAIGHT_ASPECT = 0.025  # width / length of a line that gives no information on the side
_MAX_AMBIGUOUS_ASPECT = 0.2  # and of a line that may leave the side ambiguous
_MIN_SIDE_PROBABILITY = 0.1  # of each side, for an ambiguity
_MIN_NOISE_TEST_OBSERVATIONS = 8  # fewer cannot distinguish a trend from chance
# Without a jammer, the strongest level exceeds the median by at most this much.
_MAX_SIMILAR_RECEIVER_EXCESS_DB = 10.0
_MAX_DISSIMILAR_RECEIVER_EXCESS_DB = 25.0
_MAX_NOISE_FLOOR_IQR_DB = 9.0  # the interquartile range, even of dissimilar receivers


class PrincipalAxis(NamedTuple):
    centre_m: Floats
    normal: Floats  # a unit vector across the axis
    length_m: float  # the standard deviation along the axis
    width_m: float  # and across it

    @property
    def is_straight(self) -> bool:
        return self.width_m <= _MAX_STRAIGHT_ASPECT * self.length_m

    def compute_offsets_m(self, points_m: Floats) -> Floats:
        """Return each point's signed distance from the axis."""
        offsets_m: Floats = (points_m - self.centre_m) @ self.normal
        return offsets_m


class SideAmbiguity(NamedTuple):
    posterior: Posterior  # symmetric about the line, if all the observations are collinear
    mirrors_m: Floats  # the point estimate on each side


def fit_principal_axis(xy_m: Floats) -> PrincipalAxis:
    xy_m = xy_m[:: len(xy_m) // 2000 + 1]
    centre_m = xy_m.mean(axis=0)
    variances, axes = np.linalg.eigh((xy_m - centre_m).T @ (xy_m - centre_m) / len(xy_m))
    width_m, length_m = np.sqrt(np.abs(variances))
    return PrincipalAxis(centre_m, axes[:, 0], length_m, width_m)


def remove_position_outliers(observations: Observations) -> Observations:
    """Drop positions far from the rest, such as 0, 0, if at most a quarter of detections are."""
    sample_m = observations.xy_m[:: len(observations) // 500 + 1]
    median_m = np.median(sample_m, axis=0)
    limit_m = max(30 * float(np.median(compute_distances(sample_m, median_m))), 3 * TYPICAL_RANGE_M)
    outliers, detected = (
        compute_distances(observations.xy_m, median_m) > limit_m,
        observations.detected,
    )
    is_minority = np.count_nonzero(outliers & detected) <= np.count_nonzero(detected) // 4
    return observations[~outliers] if is_minority else observations


def find_side_ambiguity(observations: Observations, posterior: Posterior) -> SideAmbiguity | None:
    """Return both solutions if nearby observations are collinear and either side is probable."""
    range_m = compute_distances(observations.xy_m, posterior.point_estimate_m)
    nearest_m = np.partition(range_m, min(23, len(range_m) - 1))[:24]
    near = range_m <= max(4 * posterior.radius95_m, float(nearest_m.max()))
    axis = fit_principal_axis(observations.xy_m[near])
    if axis.width_m > _MAX_AMBIGUOUS_ASPECT * axis.length_m:
        return None
    points_m, weights = posterior.points_m, posterior.weights
    if fit_principal_axis(observations.xy_m).is_straight:
        images_m = points_m - 2 * axis.compute_offsets_m(points_m)[:, None] * axis.normal
        points_m, weights = np.concatenate([points_m, images_m]), np.tile(weights / 2, 2)
    elif weights @ (np.abs(axis.compute_offsets_m(points_m)) > 1.5 * axis.width_m) < 0.5:
        return None  # the jammer is on the line itself, as in a street
    left = axis.compute_offsets_m(points_m) > 0
    if not _MIN_SIDE_PROBABILITY < weights[left].sum() < 1 - _MIN_SIDE_PROBABILITY:
        return None
    sides = [Posterior.from_points(points_m[side], weights[side]) for side in (left, ~left)]
    return SideAmbiguity(
        Posterior(point_estimate_m=weights @ points_m, points_m=points_m, weights=weights),
        np.array([side.point_estimate_m for side in sides]),
    )


def create_underdetermined_posterior(observations: Observations) -> Posterior:
    """Return a wide posterior for detections at one or two positions, and few non-detections."""
    detections = observations[observations.detected]
    weights = 10 ** ((detections.rss_db - detections.rss_db.max()) / 40)
    centre_m = weights @ detections.xy_m / weights.sum()
    extent_m = compute_distances(detections.xy_m, centre_m).max()
    radius_m = TYPICAL_RANGE_M + extent_m + 2 * detections.pos_sigma_m.max()
    return Posterior.from_circle(centre_m, float(radius_m))


def is_consistent_with_noise(observations: Observations, posterior: Posterior) -> bool:
    """Return whether the levels could all be receiver noise: similar, with no peak or trend."""
    if (
        len(observations) < _MIN_NOISE_TEST_OBSERVATIONS
        or (observations.bound != EXACT).mean() > 0.25
    ):
        return False
    axis = fit_principal_axis(observations.xy_m)
    if posterior.radius95_m < np.hypot(axis.length_m, axis.width_m):
        return False
    low_db, median_db, high_db, max_db = np.quantile(observations.rss_db, [0.25, 0.5, 0.75, 1])
    excess_db = max_db - median_db
    if excess_db > _MAX_DISSIMILAR_RECEIVER_EXCESS_DB or high_db - low_db > _MAX_NOISE_FLOOR_IQR_DB:
        return False
    are_similar = excess_db < _MAX_SIMILAR_RECEIVER_EXCESS_DB
    threshold = np.clip(0.6 * len(observations) ** 0.5, 2, 3.5) if are_similar else 2
    return bool(_compute_trend_score(observations, posterior.point_estimate_m) < threshold)


def _compute_trend_score(observations: Observations, jammer_m: Floats) -> float:
    """Return the z-score of the rank correlation between level and proximity to `jammer_m`."""
    stride = len(observations) // 2000 + 1
    level_db = compute_effective_rss_db(observations)[::stride]
    range_m = compute_distances(observations.xy_m[::stride], jammer_m)
    ranks = np.searchsorted(np.sort(level_db), level_db)
    if not ranks.any():
        return 0.0
    proximity = -np.log(np.argsort(np.argsort(range_m)) + 2)
    return float(
        np.corrcoef(-np.log(len(ranks) + 1 - ranks), proximity)[0, 1] * np.sqrt(len(ranks))
    )
