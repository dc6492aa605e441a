"""The augmented physics-based model of Nardin et al. (2023), and its two ablations.

Each function fits a batch of independent trials, of shape (trial, report), at once.
"""

from collections.abc import Callable
from functools import wraps
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from torch import Tensor

from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.baselines import (
    create_spacing_posterior,
    maximize_likelihood,
    select_strongest,
)
from jamedge.localizer.estimators.posterior import Posterior
from jamedge.localizer.pathloss import FAR_FIELD_M, FREE_SPACE_EXPONENT

# Section 4 of the paper
_EPOCH_COUNT = 200
_LEARNING_RATE = 0.4
_BETA = 1.0
_LAYER_SIZES = 2, 200, 100, 1
_INITIAL_P0_OFFSET_DB = 20.0  # as if the strongest report were 10 m from the jammer


class _BatchedPerceptron:
    """A perceptron with tanh for each trial, on positions scaled to that trial's reports."""

    def __init__(self, xy_m: Floats) -> None:
        self.centre_m = xy_m.mean(axis=1, keepdims=True)
        self.spread_m = (xy_m - self.centre_m).std(axis=(1, 2), keepdims=True) + 1e-6
        generator = torch.Generator().manual_seed(0)
        self.weights = [  # initialized as in torch.nn.Linear
            (torch.rand(len(xy_m), rows, output_size, generator=generator) * 2 - 1)
            / input_size**0.5
            for input_size, output_size in pairwise(_LAYER_SIZES)
            for rows in (input_size, 1)
        ]

    def __call__(self, xy_m: Floats) -> Tensor:
        values = _to_tensor((xy_m - self.centre_m) / self.spread_m)
        for i in range(0, len(self.weights), 2):
            values = torch.baddbmm(
                self.weights[i + 1], values.tanh() if i else values, self.weights[i]
            )
        return values[..., 0]


def _to_tensor(values: Floats) -> Tensor:
    return torch.tensor(values, dtype=torch.float32)


def _minimize_loss(
    predict_levels: Callable[[], Tensor],
    rss_db: Floats,
    physical_parameters: list[Tensor],
    weights: list[Tensor],
) -> None:
    """Minimize equation 27 by full-batch Adam. Weight decay is the gradient of its penalty."""
    for parameter in physical_parameters + weights:
        parameter.requires_grad_()
    groups: list[dict[str, Any]] = [
        {"params": physical_parameters},
        {"params": weights, "weight_decay": 2 * _BETA},
    ]
    optimizer, level_db = torch.optim.Adam(groups, _LEARNING_RATE, fused=True), _to_tensor(rss_db)
    for _ in range(_EPOCH_COUNT):
        optimizer.zero_grad()
        torch.autograd.backward(((level_db - predict_levels()) ** 2).sum())
        optimizer.step()


def _fit_position(
    xy_m: Floats,
    rss_db: Floats,
    p0_db: float | None,
    exponent: float,
    *,
    blind: bool,
    augment: bool,
) -> Floats:
    """Start at the first report, which is the strongest, as the authors' code does."""
    offsets, jammer = _to_tensor(xy_m - xy_m[:, :1]), torch.zeros(len(xy_m), 1, 2)
    if blind:
        initial_p0_db = rss_db[:, 0] + _INITIAL_P0_OFFSET_DB
    else:
        initial_p0_db = _resolve_p0_db(xy_m, rss_db, p0_db, exponent)
    p0, networks = _to_tensor(initial_p0_db[:, None]), _BatchedPerceptron(xy_m)

    def predict_levels() -> Tensor:
        range_m2 = ((offsets - jammer) ** 2).sum(-1).clamp(min=FAR_FIELD_M**2)
        level_db = p0 - 5 * exponent * torch.log10(range_m2)
        return level_db + networks(xy_m) if augment else level_db

    _minimize_loss(
        predict_levels, rss_db, [jammer, p0] if blind else [jammer], networks.weights * augment
    )
    estimates_m: Floats = xy_m[:, 0] + jammer.detach().numpy()[:, 0]
    return estimates_m


def _resolve_p0_db(xy_m: Floats, rss_db: Floats, p0_db: float | None, exponent: float) -> Floats:
    """Return `p0_db` for each trial, or if it is None, the trial's maximum-likelihood P0."""
    if p0_db is not None:
        return np.full(len(xy_m), p0_db)
    return np.array(
        [maximize_likelihood(*trial, None, exponent)[2] for trial in zip(xy_m, rss_db, strict=True)]
    )


def fit_apbm(
    xy_m: Floats, rss_db: Floats, p0_db: float | None = None, exponent: float = FREE_SPACE_EXPONENT
) -> Floats:
    """Fit path loss with a fixed P0, plus the network."""
    return _fit_position(xy_m, rss_db, p0_db, exponent, blind=False, augment=True)


def fit_apbm_blind(xy_m: Floats, rss_db: Floats, exponent: float = FREE_SPACE_EXPONENT) -> Floats:
    """Fit path loss with a learned P0, plus the network."""
    return _fit_position(xy_m, rss_db, None, exponent, blind=True, augment=True)


def fit_pl_only(
    xy_m: Floats, rss_db: Floats, p0_db: float | None = None, exponent: float = FREE_SPACE_EXPONENT
) -> Floats:
    """Fit path loss with a fixed P0, and no network."""
    return _fit_position(xy_m, rss_db, p0_db, exponent, blind=False, augment=False)


def fit_nn_only(xy_m: Floats, rss_db: Floats) -> Floats:
    """Return the peak of the learned field, because this model has no position parameter."""
    networks = _BatchedPerceptron(xy_m)
    _minimize_loss(
        lambda: networks(xy_m), rss_db - rss_db.mean(axis=1, keepdims=True), [], networks.weights
    )
    steps = np.stack(np.meshgrid(*[np.linspace(0, 1, 40)] * 2), axis=-1).reshape(-1, 2)
    grid_m = xy_m.min(axis=1, keepdims=True) + steps * np.ptp(xy_m, axis=1, keepdims=True)
    with torch.no_grad():
        peak_m: Floats = grid_m[np.arange(len(xy_m)), networks(grid_m).argmax(1).numpy()]
    return peak_m


def _create_estimator(fit: Callable[..., Floats]) -> Callable[..., Posterior]:
    """Adapt the batched `fit` to the `method` argument of `locate`."""

    @wraps(fit)
    def estimate_position(xy_m: Floats, rss_db: Floats, **parameters: float) -> Posterior:
        batch = (values[None] for values in select_strongest(xy_m, rss_db))
        return create_spacing_posterior(fit(*batch, **parameters)[0], xy_m)

    return estimate_position


ESTIMATORS = {
    "apbm": _create_estimator(fit_apbm),
    "apbm-blind": _create_estimator(fit_apbm_blind),
    "pl-only": _create_estimator(fit_pl_only),
    "nn-only": _create_estimator(fit_nn_only),
}
