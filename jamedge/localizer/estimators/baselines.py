"""The simple estimators, and the paper's maximum likelihood. None of them rejects outliers."""

import numpy as np

from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.path_loss_fit import fit_path_loss
from jamedge.localizer.estimators.posterior import Posterior
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.pathloss import FREE_SPACE_EXPONENT, cramer_rao_m2, predict_rss_db

STRONGEST_COUNT = 15  # the estimators of Nardin et al. (2023) use only this many reports


def select_strongest(xy_m: Floats, rss_db: Floats) -> tuple[Floats, Floats]:
    """Return the positions and levels of the `STRONGEST_COUNT` strongest, in descending order."""
    rows = np.argsort(-rss_db, kind="stable")[:STRONGEST_COUNT]
    return xy_m[rows], rss_db[rows]


def create_spacing_posterior(point_m: Floats, xy_m: Floats) -> Posterior:
    """Return a normal at `point_m`, whose sigma is the mean distance to the nearest five reports.

    This is for methods that give only a point.
    """
    sigma_m = np.sort(compute_distances(xy_m, point_m))[:5].mean()
    return Posterior.from_normal(point_m, np.eye(2) * sigma_m**2)


def estimate_strongest(xy_m: Floats, rss_db: Floats) -> Posterior:
    """Estimate the position as that of the strongest report."""
    return create_spacing_posterior(xy_m[rss_db.argmax()], xy_m)


def estimate_centroid(xy_m: Floats, rss_db: Floats) -> Posterior:
    """Estimate the position as the mean of all reports, weighted by their power in watts."""
    weights = 10 ** ((rss_db - rss_db.max()) / 10)
    return create_spacing_posterior(weights @ xy_m / weights.sum(), xy_m)


def maximize_likelihood(
    xy_m: Floats, rss_db: Floats, p0_db: float | None, exponent: float
) -> Floats:
    """Solve equation 23, and return x, y, P0 and the exponent.

    The likelihood has a local maximum between every few reports, so the fit starts from the best
    points of a grid.
    """
    low, high = xy_m.min(axis=0), xy_m.max(axis=0)
    steps = np.linspace(-0.25, 1.25, 40)
    grid = low + (high - low) * np.stack(np.meshgrid(steps, steps), axis=-1).reshape(-1, 2)
    excess_db = rss_db - predict_rss_db(xy_m, grid[:, None], 0, exponent)
    power_db = excess_db.mean(axis=1) if p0_db is None else np.full(len(grid), p0_db)
    cost = ((excess_db - power_db[:, None]) ** 2).sum(axis=1)
    free_indices = [0, 1, 2] if p0_db is None else [0, 1]
    starts = (np.array([*grid[i], power_db[i], exponent]) for i in np.argsort(cost)[:4])
    fits = (fit_path_loss(xy_m, rss_db, start, free_indices) for start in starts)
    return min(fits, key=lambda fit: float(fit.residuals_db @ fit.residuals_db)).parameters


def estimate_mle(
    xy_m: Floats, rss_db: Floats, p0_db: float | None = None, exponent: float = FREE_SPACE_EXPONENT
) -> Posterior:
    """Estimate by maximum likelihood, with the Cramér-Rao bound at the estimate as the covariance.

    If `p0_db` is None, it is fitted too.
    """
    xy_m, rss_db = select_strongest(xy_m, rss_db)
    parameters = maximize_likelihood(xy_m, rss_db, p0_db, exponent)
    jammer_m = parameters[:2]
    residuals_db = rss_db - predict_rss_db(xy_m, jammer_m, parameters[2], exponent)
    sigma_db = float(np.sqrt(residuals_db @ residuals_db / max(len(rss_db) - 3, 1)))
    bound_m2 = cramer_rao_m2(xy_m, jammer_m, sigma_db, exponent)
    if np.isfinite(bound_m2).all() and len(rss_db) > 3:
        return Posterior.from_normal(jammer_m, bound_m2)
    return create_spacing_posterior(jammer_m, xy_m)
