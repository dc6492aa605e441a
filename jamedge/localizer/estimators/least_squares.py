"""Robust least squares, which reaches the Cramér-Rao bound where path loss explains the levels."""

import numpy as np

from jamedge.localizer.array_types import Floats, Ints
from jamedge.localizer.estimators.path_loss_fit import PathLossFit, fit_path_loss
from jamedge.localizer.estimators.posterior import Posterior
from jamedge.localizer.inputs.columns import EXACT, UPPER
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.inputs.observations import Observations
from jamedge.localizer.pathloss import (
    FREE_SPACE_EXPONENT,
    predict_rss_db,
)

MAX_NOISE_SIGMA_DB = 4.5  # larger residuals indicate shadowing
_TUKEY_CUTOFF_SIGMAS = 5.0  # the residual at which the weight reaches zero


def refine_posterior(observations: Observations, posterior: Posterior) -> Posterior | None:
    """Fit path loss from `posterior`. Return None unless the residuals are uncorrelated noise."""
    start_m = posterior.point_estimate_m
    stride = np.count_nonzero(observations.bound == EXACT) // 1000 + 1  # enough for initial values
    sample = observations[np.arange(0, len(observations), stride)] if stride > 1 else observations
    sample = _select_uncensored(sample, start_m)
    if len(sample) < 4:
        return None
    loss_db = predict_rss_db(sample.xy_m, start_m, 0, 1)
    exponent = float(np.clip(_estimate_robust_slope(loss_db, sample.rss_db), 1.5, 5))
    exponent = exponent if len(sample) > 30 else FREE_SPACE_EXPONENT
    residuals_db = sample.rss_db - exponent * loss_db
    p0_db = _select_median(residuals_db)
    if estimate_robust_sigma(residuals_db - p0_db) > MAX_NOISE_SIGMA_DB:
        return None
    usable = _select_uncensored(observations, start_m) if stride > 1 else sample
    if len(usable) < 4:
        return None

    def compute_weights(fit: PathLossFit) -> Floats:
        squared_gradient = (fit.jacobian[:2] ** 2).sum(axis=0)
        stated_db2 = usable.sigma_db**2 + usable.pos_sigma_m**2 * squared_gradient
        spread_db = estimate_robust_sigma(fit.residuals_db) * (1 + 8 / len(usable))
        # A stated variance below the median does not raise the weight.
        variance_db2 = spread_db**2 + 1e-6 + np.maximum(stated_db2 - _select_median(stated_db2), 0)
        cutoff_db2 = variance_db2 * _TUKEY_CUTOFF_SIGMAS**2
        biweight = np.maximum(1 - fit.residuals_db**2 / cutoff_db2, 0) ** 2
        weights: Floats = biweight * (spread_db**2 + 1e-6) / variance_db2
        return weights

    xy_m, rss_db, start = usable.xy_m, usable.rss_db, np.array([*start_m, p0_db, exponent])
    fit = fit_path_loss(xy_m, rss_db, start, [0, 1, 2, 3], compute_weights, max_steps=10)
    sigma_db, covariance = _estimate_uncertainty(fit)
    exponent_offset = abs(fit.parameters[3] - FREE_SPACE_EXPONENT)
    is_free_space = len(usable) < 8 or exponent_offset < 3 * np.sqrt(covariance[3, 3])
    if is_free_space and len(usable) < 200:  # with more, fitting the exponent costs no accuracy
        start[2] = _select_median(sample.rss_db - FREE_SPACE_EXPONENT * loss_db)
        start[3] = FREE_SPACE_EXPONENT
        fit = fit_path_loss(xy_m, rss_db, start, [0, 1, 2], compute_weights, max_steps=10)
        sigma_db, covariance = _estimate_uncertainty(fit)
    if not np.isfinite(covariance).all() or not _has_noise_residuals(usable, fit, sigma_db):
        return None
    refined = Posterior.from_normal(fit.parameters[:2], covariance[:2, :2])
    third_nearest_m = np.partition(compute_distances(xy_m, refined.point_estimate_m), 2)[2]
    is_linear = refined.radius95_m < 0.3 * third_nearest_m
    is_consistent = (
        compute_distances(refined.point_estimate_m, start_m) < 1.5 * posterior.radius95_m
    )
    return refined if is_linear and is_consistent else None


def estimate_robust_sigma(residuals: Floats) -> float:
    """Return a positive standard deviation from the median absolute residual."""
    return 1.4826 * _select_median(np.abs(residuals)) + 1e-6


def _select_median(values: Floats) -> float:
    return float(np.partition(values, len(values) // 2)[len(values) // 2])


def _estimate_robust_slope(loss_db: Floats, rss_db: Floats) -> float:
    near = loss_db >= np.partition(loss_db, -(len(loss_db) // 4))[-(len(loss_db) // 4)]
    if near.all():
        return FREE_SPACE_EXPONENT
    rise_db, run_db = (
        _select_median(values[near]) - _select_median(values[~near]) for values in (rss_db, loss_db)
    )
    return rise_db / run_db


def _select_uncensored(observations: Observations, jammer_m: Floats) -> Observations:
    """Return the exact levels, inside the range at which censoring starts to bias them upwards."""
    range_m = compute_distances(observations.xy_m, jammer_m)
    keep = observations.bound == EXACT
    if len(non_detection_m := range_m[observations.bound == UPPER]) > 0.12 * len(range_m):
        keep &= range_m < np.quantile(non_detection_m, 0.1) * 0.7
    return observations[keep]


def _estimate_uncertainty(fit: PathLossFit) -> tuple[float, Floats]:
    """Return the noise sigma, and the free parameters' covariance inflated as for Student's t."""
    dof = _count_degrees_of_freedom(fit)
    information = (fit.jacobian * fit.weights) @ fit.jacobian.T
    if dof < 1 or np.linalg.cond(information) > 1e14:
        return np.inf, np.full((4, 4), np.inf)
    variance_db2 = max(1.2 * float(fit.weights @ fit.residuals_db**2) / dof, 1e-6)
    return variance_db2**0.5, variance_db2 * (1 + 10 / dof) * np.linalg.inv(information)


def _count_degrees_of_freedom(fit: PathLossFit) -> int:
    return int(np.count_nonzero(fit.weights)) - len(fit.jacobian)


def _has_noise_residuals(observations: Observations, fit: PathLossFit, sigma_db: float) -> bool:
    """Return whether the residuals are consistent with independent noise.

    They must be small, have few outliers, be no larger near the jammer, and be uncorrelated by
    position and by device.
    """
    max_sigma_db = min(MAX_NOISE_SIGMA_DB, 0.02 * _count_degrees_of_freedom(fit) ** 2)
    if sigma_db > max_sigma_db or np.mean(fit.weights == 0) > 0.15:
        return False
    east, north = (observations.xy_m - fit.parameters[:2]).T
    range_m2 = east * east + north * north + 1
    scores = fit.residuals_db * np.sqrt(fit.weights) / sigma_db
    nearest = np.argpartition(range_m2, min(11, len(observations) - 1))[:12]
    if np.mean(np.minimum((fit.residuals_db[nearest] / sigma_db) ** 2, 9)) > 3:
        return False
    sector = (east > 0) + 2 * (north > 0) + 4 * (np.abs(east) > np.abs(north))
    polar_cells = 8 * (np.log2(range_m2) / 2).astype(int) + sector
    cell_m = np.sqrt(_select_median(range_m2)) / 6
    column, row = ((axis / cell_m + 32).clip(0, 63).astype(int) for axis in (east, north))
    groupings = polar_cells, column * 64 + row, observations.device
    return fit.parameters[3] > 1.5 and not any(
        _has_group_correlation(scores, group) for group in groupings
    )


def _has_group_correlation(scores: Floats, group: Ints) -> bool:
    """Return whether `scores` are significantly correlated within each `group`."""
    counts = np.bincount(group)
    shared = counts > 1
    products = np.bincount(group, scores) ** 2 - np.bincount(group, scores**2)
    return bool((products[shared] / counts[shared]).sum() > 3.3 * np.sqrt(2 * shared.sum()))
