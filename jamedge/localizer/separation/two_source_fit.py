"""Separation of two jammers under one peak, by fitting the sum of their powers in open terrain."""

from typing import NamedTuple

import numpy as np

from jamedge.localizer.array_types import Floats, Ints
from jamedge.localizer.estimators.least_squares import MAX_NOISE_SIGMA_DB, estimate_robust_sigma
from jamedge.localizer.inputs.columns import EXACT
from jamedge.localizer.inputs.nearest_neighbours import find_nearest_neighbours
from jamedge.localizer.inputs.observations import Observations
from jamedge.localizer.pathloss import (
    DB_PER_NATURAL_LOG,
    FREE_SPACE_EXPONENT,
    predict_rss_db,
)

_MIN_OBSERVATIONS, _MAX_OBSERVATIONS = 24, 600
_MIN_LOG_LIKELIHOOD_GAIN = 20.0  # from the second source
_MIN_DEVICES_PER_SOURCE = 5  # at which that source is the stronger
_MAX_SPARSE_OBSERVATIONS = 200
_MAX_CORRELATION_SCORE = 2.0  # the z-score of the correlation between neighbours' residuals
_MAX_EXPONENT = 2.8  # a greater one indicates clutter, whose shadowing can resemble a jammer
_MAX_LOG_FLOOR = -2.0  # relative to the median level; a higher noise floor hides correlation


class SourceModel(NamedTuple):
    """Jammers with a common height and exponent, above a noise floor. Logarithms are natural."""

    parameters: Floats  # the exponent, log height², log floor; then x, y and log P0 of each source

    @property
    def sources(self) -> Floats:
        return self.parameters[3:].reshape(-1, 3)

    def predict_powers(self, xy_m: Floats) -> Floats:
        """Return linear powers of shape (source, point)."""
        return self._compute_terms(xy_m)[0]

    def _compute_terms(self, xy_m: Floats) -> tuple[Floats, Floats, Floats]:
        sources = self.sources[..., None]
        offsets_m = xy_m.T - sources[:, :2]
        range_m2 = (offsets_m**2).sum(axis=1) + np.exp(self.parameters[1]) + 1
        powers = np.exp(sources[:, 2] - self.parameters[0] / 2 * np.log(range_m2))
        return powers, offsets_m, range_m2

    def predict_levels(self, xy_m: Floats) -> tuple[Floats, Floats]:
        """Return the level at each point in dB, and the Jacobian of shape (parameter, point)."""
        powers, offsets_m, range_m2 = self._compute_terms(xy_m)
        floor = np.exp(self.parameters[2])
        total = powers.sum(axis=0) + floor
        fractions = powers / total
        sensitivity = fractions * self.parameters[0] / range_m2
        common_rows = (
            -(fractions * np.log(range_m2)).sum(axis=0) / 2,
            -sensitivity.sum(axis=0) * np.exp(self.parameters[1]) / 2,
            floor / total,
        )
        source_rows = np.concatenate([offsets_m * sensitivity[:, None], fractions[:, None]], axis=1)
        jacobian = DB_PER_NATURAL_LOG * np.vstack([common_rows, *source_rows])
        return DB_PER_NATURAL_LOG * np.log(total), jacobian


def fit_two_sources(observations: Observations) -> SourceModel | None:
    """Return two sources, the stronger first, if only two leave uncorrelated residuals."""
    rows = np.flatnonzero(observations.bound == EXACT)
    if len(rows) < max(_MIN_OBSERVATIONS, 0.75 * len(observations)):  # bounds are not fitted
        return None
    count = min(len(rows), _MAX_OBSERVATIONS)
    sample = observations[np.random.default_rng(0).choice(rows, count, replace=False)]
    xy_m, level_db = sample.xy_m, sample.rss_db - np.median(sample.rss_db)
    neighbours = find_nearest_neighbours(xy_m, np.arange(count), 4)[0]
    if _has_fading(level_db, neighbours):
        return None
    neighbourhoods = np.column_stack([np.arange(count), neighbours])

    def add_source(model: SourceModel) -> SourceModel:
        """Add a source in the neighbourhood with the highest trimmed mean residual."""
        residuals_db = level_db - model.predict_levels(xy_m)[0]
        group = neighbourhoods[np.sort(residuals_db[neighbourhoods])[:, 1:4].mean(axis=1).argmax()]
        centre_m = xy_m[group].mean(axis=0)
        p0_db = level_db[group] - predict_rss_db(xy_m[group], centre_m, 0, model.parameters[0])
        log_p0 = np.median(p0_db) / DB_PER_NATURAL_LOG
        return SourceModel(np.append(model.parameters, [*centre_m, log_p0]))

    initial = add_source(SourceModel(np.array([FREE_SPACE_EXPONENT, 3.0, -3.0])))
    single, single_residuals_db = _fit_model(xy_m, level_db, initial)
    single_sigma_db = estimate_robust_sigma(single_residuals_db)
    if (
        single_sigma_db > 1.5 * MAX_NOISE_SIGMA_DB
        or _compute_correlation_score(single_residuals_db, neighbours) < _MAX_CORRELATION_SCORE / 2
    ):
        return None
    fits = [_fit_model(xy_m, level_db, add_source(start)) for start in (single, initial)]
    pair, pair_residuals_db = min(fits, key=lambda fit: _compute_cost(fit[1], single_sigma_db))
    # The nine parameters absorb some of the noise.
    sigma_db = estimate_robust_sigma(pair_residuals_db) * (1 + 9 / count)
    is_noise = (
        sigma_db < MAX_NOISE_SIGMA_DB
        and _compute_correlation_score(pair_residuals_db, neighbours) < _MAX_CORRELATION_SCORE
    )
    if not is_noise or not _is_plausible(pair, sample[np.abs(pair_residuals_db) < 3 * sigma_db]):
        return None
    # The single source may be at a local minimum, so restart it at each source and at their mean.
    common, sources = pair.parameters[:3], pair.sources[np.argsort(-pair.sources[:, 2])]
    starts = (SourceModel(np.append(common, source)) for source in (*sources, sources.mean(axis=0)))
    alternatives_db = [single_residuals_db, *(_fit_model(xy_m, level_db, x)[1] for x in starts)]
    single_cost = min(_compute_cost(residuals_db, sigma_db) for residuals_db in alternatives_db)
    gain = single_cost - _compute_cost(pair_residuals_db, sigma_db)
    return SourceModel(np.append(common, sources)) if gain > _MIN_LOG_LIKELIHOOD_GAIN else None


def _has_fading(level_db: Floats, neighbours: Ints) -> bool:
    """Return whether neighbours at high levels differ more than open terrain allows.

    At low levels the noise floor hides fading. Sparse observations differ by range alone.
    """
    step_db = (level_db - level_db[neighbours[:, 0]]) / np.sqrt(2)
    terciles = np.array_split(np.argsort(level_db[neighbours[:, 1:]].sum(axis=1)), 3)
    weak_sigma_db, _, strong_sigma_db = (estimate_robust_sigma(step_db[rows]) for rows in terciles)
    max_sigma_db = min(MAX_NOISE_SIGMA_DB, 1.3 * weak_sigma_db + 0.7)
    return len(level_db) > _MAX_SPARSE_OBSERVATIONS and strong_sigma_db > max_sigma_db


def _is_plausible(pair: SourceModel, inliers: Observations) -> bool:
    """Return whether the terrain is open, and each source is among `inliers` and dominates some."""
    exponent, _, log_floor = pair.parameters[:3]
    xy_m, sources_m = inliers.xy_m, pair.sources[:, :2]
    assignment = pair.predict_powers(xy_m).argmax(axis=0)
    inside = (xy_m.min(axis=0) < sources_m) & (sources_m < xy_m.max(axis=0))
    device_count = min(inliers[assignment == i].detecting_device_count for i in range(2))
    return bool(
        exponent < _MAX_EXPONENT
        and log_floor < _MAX_LOG_FLOOR
        and inside.all()
        and device_count >= _MIN_DEVICES_PER_SOURCE
    )


def _fit_model(xy_m: Floats, level_db: Floats, model: SourceModel) -> tuple[SourceModel, Floats]:
    """Fit by Levenberg-Marquardt with Student's t noise. Return the model and its residuals."""
    predicted_db, jacobian = model.predict_levels(xy_m)
    damping = 0.01
    for _ in range(30):
        residuals_db = level_db - predicted_db
        sigma_db = estimate_robust_sigma(residuals_db)
        weighted = jacobian / (1 + (residuals_db / sigma_db) ** 2 / 5)
        information = weighted @ jacobian.T
        information += damping * np.diag(np.diag(information) + 1e-6)
        parameters = model.parameters + np.linalg.solve(information, weighted @ residuals_db)
        parameters[:3] = np.clip(parameters[:3], [1.8, -2, -50], [4.5, 12, 50])
        parameters[5::3] = np.clip(parameters[5::3], -99, 99)
        candidate = SourceModel(parameters)
        candidate_db, candidate_jacobian = candidate.predict_levels(xy_m)
        cost = _compute_cost(residuals_db, sigma_db)
        improvement = cost - _compute_cost(level_db - candidate_db, sigma_db)
        damping *= 0.3 if improvement > 0 else 10
        if improvement > 0:
            model, predicted_db, jacobian = candidate, candidate_db, candidate_jacobian
            if improvement < 0.2:
                break
    return model, level_db - predicted_db


def _compute_cost(residuals_db: Floats, sigma_db: float) -> float:
    return float(3 * np.log1p((residuals_db / sigma_db) ** 2 / 5).sum())


def _compute_correlation_score(residuals_db: Floats, neighbours: Ints) -> float:
    scores = np.clip(residuals_db / estimate_robust_sigma(residuals_db), -3, 3)
    products = (scores @ scores[neighbours]).sum()
    return float(products / np.mean(scores**2) / np.sqrt(2 * neighbours.size))
