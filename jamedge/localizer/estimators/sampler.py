"""The exact posterior of a path-loss model, for a few observations, by sequential Monte Carlo.

The unknowns are the position, the level, the exponent and the spread of shadowing and gain. Each
is a function of one standard normal variable, a row of `latents`, so all have the same prior.
"""

import numpy as np

from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.posterior import Posterior
from jamedge.localizer.inputs.columns import EXACT, UPPER
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.inputs.observations import Observations
from jamedge.localizer.pathloss import (
    DB_PER_NATURAL_LOG,
)

PARTICLE_COUNT = 512
_METROPOLIS_STEPS = 5  # at each temperature
_MAX_STAGES = 30
_HEIGHT_DIFFERENCE_M = 1.5  # between the antennas; it keeps the loss finite
# Fractions of an observation's error variance: device gain, two scales of shadowing, and noise.
_GAIN_FRACTION, _TERRAIN_FRACTION, _CLUTTER_FRACTION, _NOISE_FRACTION = 0.3, 0.45, 0.18, 0.07
_TERRAIN_CORRELATION_M, _CLUTTER_CORRELATION_M = 350.0, 80.0
_OUTLIER_PROBABILITY = 0.03  # that a device is faulty or malicious
_OUTLIER_RANGE_DB = 80.0
_BLOCKAGE_PROBABILITY = 0.05  # of a non-detection where the model predicts a detection


def _compute_correlation(observations: Observations) -> Floats:
    distance_m = compute_distances(observations.xy_m[:, None], observations.xy_m)
    correlation: Floats = _TERRAIN_FRACTION * np.exp(-((distance_m / _TERRAIN_CORRELATION_M) ** 2))
    clutter = _CLUTTER_FRACTION * np.exp(-distance_m / _CLUTTER_CORRELATION_M)
    correlation += clutter + _NOISE_FRACTION * np.eye(len(observations))
    correlation += _GAIN_FRACTION * (observations.device[:, None] == observations.device)
    return correlation


class _LikelihoodModel:
    def __init__(self, observations: Observations) -> None:
        detected, xy_m, rss_db = observations.detected, observations.xy_m, observations.rss_db
        self.centre_m = xy_m[detected].mean(axis=0)
        self.prior_scale_m = (
            float(np.sqrt(np.mean(compute_distances(xy_m, self.centre_m) ** 2) / 2)) + 1.0
        )
        if not detected.all():  # non-detections may be far away; the nearest ones bound the range
            non_detection_m = np.sort(compute_distances(xy_m[~detected], self.centre_m))[:3].mean()
            detection_m = compute_distances(xy_m[detected], self.centre_m).max()
            max_scale_m = float(max(non_detection_m, detection_m)) + 1.0
            self.prior_scale_m = min(self.prior_scale_m, max_scale_m)
        dtype = np.float32
        self.detection_weights = (detected / detected.sum()).astype(dtype)
        self.east, self.north = (xy_m - self.centre_m).T.astype(dtype)[..., None]
        self.level_db = (rss_db - np.median(rss_db[detected])).astype(dtype)
        self.noise_db2 = (observations.sigma_db[:, None] ** 2).astype(dtype)
        self.pos_variance_m2 = (observations.pos_sigma_m[:, None] ** 2).astype(dtype)
        self.exact = exact = observations.bound == EXACT
        correlation = _compute_correlation(observations)
        whitening = np.linalg.inv(np.linalg.cholesky(correlation[exact][:, exact])).astype(dtype)
        self.whitening_diagonal = np.diag(whitening)[:, None]
        self.whitening_lower = np.tril(whitening, -1)
        self.bound_weights = (1 / (correlation[~exact][:, ~exact] ** 2).sum(axis=1)).astype(dtype)
        self.bound_sign = observations.bound[~exact, None].astype(dtype)
        self.min_bound_probability = np.where(
            self.bound_sign == UPPER, _BLOCKAGE_PROBABILITY, _OUTLIER_PROBABILITY / 2
        ).astype(dtype)

    def compute_offsets_m(self, latents: Floats) -> Floats:
        """Return positions from `centre_m`: mostly among the observations, with a heavy tail."""
        tail_factor = 0.9 + 0.12 * (latents[0] ** 2 + latents[1] ** 2)
        offsets_m: Floats = latents[:2] * tail_factor * self.prior_scale_m
        return offsets_m

    def compute_log_likelihood(self, latents: Floats) -> Floats:
        east, north = self.compute_offsets_m(latents)
        exponent = 2 + 1.1 * np.maximum(latents[2] + 0.1, 0)  # nearly half the prior is free space
        spread_db = np.exp(0.9 + 0.3 * latents[2] + 0.8 * latents[3])
        range_m2 = (
            (self.east - east) ** 2
            + (self.north - north) ** 2
            + self.pos_variance_m2
            + _HEIGHT_DIFFERENCE_M**2
        )
        slope = exponent * np.float32(DB_PER_NATURAL_LOG)
        loss_db = np.log(range_m2) * (slope / 2)
        p0_db = self.detection_weights @ loss_db + 8 * latents[4]
        residual_db = self.level_db[:, None] + loss_db - p0_db
        sigma_db = np.sqrt(
            spread_db**2 + self.noise_db2 + slope**2 * self.pos_variance_m2 / range_m2
        )
        score = np.clip(residual_db / sigma_db, -99, 99)
        # Each exact level is conditioned on the earlier ones, with outliers among them suppressed.
        exact = score[self.exact]
        suppressed = exact / (1 + (exact * exact / 16) ** 2)
        innovation = self.whitening_diagonal * exact + self.whitening_lower @ suppressed
        # Student's t with 7 degrees of freedom. Bounds use a logistic approximation of its CDF.
        kernel = (1 + innovation**2 / 7) ** 2
        density = (
            0.385 * self.whitening_diagonal / (kernel * kernel * sigma_db[self.exact])
            + _OUTLIER_PROBABILITY / _OUTLIER_RANGE_DB
        )
        bound_probability = (
            0.5
            - 0.5 * np.tanh(0.8 * self.bound_sign * score[~self.exact])
            + self.min_bound_probability
        )
        total: Floats = np.log(density).sum(axis=0)
        total += self.bound_weights @ np.log(bound_probability)
        return total


def sample_posterior(observations: Observations, particle_count: int = PARTICLE_COUNT) -> Posterior:
    """Anneal particles from the prior to the posterior. The seed is fixed, for repeatability."""
    model, rng = _LikelihoodModel(observations), np.random.default_rng(0)
    latents: Floats = rng.standard_normal((5, 8 * particle_count), np.float32)
    log_likelihood = model.compute_log_likelihood(latents)
    inverse_temperature = 0.0
    for stage in range(_MAX_STAGES):
        step = 1 - inverse_temperature
        if stage < _MAX_STAGES - 1:
            step = _select_annealing_step(log_likelihood, step, particle_count)
        inverse_temperature += step
        cumulative = np.cumsum(np.exp(step * (log_likelihood - log_likelihood.max())), dtype=float)
        quantiles = (np.arange(particle_count) + 0.5) / particle_count
        resampled = np.searchsorted(cumulative, quantiles * cumulative[-1])
        latents, log_likelihood = latents[:, resampled], log_likelihood[resampled]
        if inverse_temperature > 1 - 1e-9:
            break
        for _ in range(_METROPOLIS_STEPS):
            latents, log_likelihood = _move_particles(
                model, latents, log_likelihood, inverse_temperature, rng
            )
    samples_m = []
    for _ in range(2 * _METROPOLIS_STEPS):
        latents, log_likelihood = _move_particles(model, latents, log_likelihood, 1.0, rng)
        samples_m.append(model.compute_offsets_m(latents).T)
    points_m = model.centre_m + np.concatenate(samples_m[3::2])
    return Posterior.from_points(points_m, np.ones(len(points_m)))


def _select_annealing_step(log_likelihood: Floats, max_step: float, particle_count: int) -> float:
    """Return the largest step that keeps the effective sample size over 40% of `particle_count`."""
    steps = max_step * 0.6 ** np.arange(14, dtype=np.float32)
    weights = np.exp(steps[:, None] * (log_likelihood - log_likelihood.max()))
    feasible = weights.sum(axis=1) ** 2 / (weights**2).sum(axis=1) > 0.4 * particle_count
    return max_step if feasible[0] else float(steps[feasible.argmax() if feasible.any() else -1])


def _move_particles(
    model: _LikelihoodModel,
    latents: Floats,
    log_likelihood: Floats,
    inverse_temperature: float,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """Make one Metropolis step, along the difference of two particles (differential evolution)."""
    count = len(log_likelihood)
    first, second = rng.integers(count, size=(2, count))
    step_length, uniform_sample = rng.random((2, count), np.float32)
    difference = latents.take(first, axis=1) - latents.take(second, axis=1)
    proposal = latents + difference * (0.05 + step_length**2)
    proposed_log_likelihood = model.compute_log_likelihood(proposal)
    log_prior_ratio = 0.5 * (latents * latents - proposal * proposal).sum(axis=0)
    log_ratio = inverse_temperature * (proposed_log_likelihood - log_likelihood) + log_prior_ratio
    accepted = np.log1p(-uniform_sample) < log_ratio
    return (
        np.where(accepted, proposal, latents),
        np.where(accepted, proposed_log_likelihood, log_likelihood),
    )
