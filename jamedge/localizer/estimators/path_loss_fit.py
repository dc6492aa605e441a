"""A weighted least-squares fit of the path-loss model."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from jamedge.localizer.array_types import Floats
from jamedge.localizer.pathloss import compute_gradients


class PathLossFit(NamedTuple):
    parameters: Floats  # x, y, P0 and the exponent
    residuals_db: Floats
    jacobian: Floats  # (free parameter, point)
    weights: Floats


def fit_path_loss(
    xy_m: Floats,
    rss_db: Floats,
    initial_parameters: Floats,
    free_indices: list[int],
    compute_weights: Callable[[PathLossFit], Floats] = lambda fit: fit.weights,
    max_steps: int = 30,
) -> PathLossFit:
    """Fit the parameters at `free_indices` by Gauss-Newton. `compute_weights` runs at each step."""
    axes_m = np.ascontiguousarray(xy_m.T)

    def evaluate_model(parameters: Floats, weights: Floats) -> PathLossFit:
        gradients, loss_db = compute_gradients(axes_m - parameters[:2, None], parameters[3])
        rows = [*gradients, np.ones_like(loss_db), -loss_db]
        residuals_db = rss_db - parameters[2] + parameters[3] * loss_db
        jacobian = np.array([rows[i] for i in free_indices])
        return PathLossFit(parameters, residuals_db, jacobian, weights)

    fit = evaluate_model(initial_parameters, np.ones(len(rss_db)))
    for _ in range(max_steps):
        fit = fit._replace(weights=compute_weights(fit))
        weighted, step = fit.jacobian * fit.weights, np.zeros(4)
        step[free_indices] = np.linalg.lstsq(
            weighted @ fit.jacobian.T, weighted @ fit.residuals_db, None
        )[0]
        cost = fit.weights @ fit.residuals_db**2
        for step_scale in (1, 0.4, 0.1, 0.02):
            candidate = evaluate_model(fit.parameters + step_scale * step, fit.weights)
            if (improvement := cost - fit.weights @ candidate.residuals_db**2) > 0:
                fit = candidate
                break
        if improvement * len(rss_db) <= 0.02 * cost:  # a small fraction of one standard error
            break
    return fit
