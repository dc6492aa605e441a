"""Simulated device errors: gain, noise, position error, censoring, saturation and outliers."""

from enum import IntEnum

import numpy as np
from numpy.random import Generator

from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.neural_features import MIN_NETWORK_OBSERVATIONS
from jamedge.localizer.inputs.columns import EXACT, LOWER, UPPER
from jamedge.localizer.inputs.observations import Observations, estimate_detection_limit_db
from jamedge.localizer.pathloss import sum_powers_db
from jamedge.simulate.noise import sample_log_uniform
from jamedge_export.localizer.random_field import sample_random_field


class _Fault(IntEnum):
    NOISY_HIGH_LEVEL = 0
    RANDOM_LEVEL = 1
    BIASED_LEVEL = 2
    WRONG_POSITION = 3
    CONSTANT_HIGH_LEVEL = 4
    NON_DETECTION = 5


def simulate_observations(
    xy_m: Floats, rss_db: Floats, noise_floor_probability: float, rng: Generator
) -> Observations:
    """Return the observations of imperfect devices, from true positions and levels."""
    count = len(rss_db)
    device = np.arange(count)
    if rng.random() < 0.3:  # the jammer's antenna pattern
        bearing = xy_m / (np.hypot(*xy_m.T)[:, None] + 1)
        rss_db = rss_db + rng.uniform(0, 2.5) * sample_random_field(bearing, 1.5, rng)
    if rng.random() < 0.12:  # a few moving devices, each with its own gain
        centres_m = rng.choice(xy_m, int(sample_log_uniform(rng, 1, 30)))
        device = np.abs(xy_m[:, None] - centres_m).sum(axis=2).argmin(axis=1)
        rss_db = rss_db + rng.normal(0, rng.uniform(0, 4), len(centres_m))[device]
    sorted_db = np.sort(rss_db[np.isfinite(rss_db)])
    has_floor = rng.random() < noise_floor_probability  # receiver noise is reported as a level
    floor_quantile = rng.uniform(0, 0.95) * (has_floor or rng.random() < 0.5)
    floor_db = sorted_db[int(len(sorted_db) * floor_quantile)]
    # Small sets of receivers can be very dissimilar.
    mismatch_db = rng.uniform(0, 5) * (count < 100 and rng.random() < noise_floor_probability)
    gain_db, floor_offset_db = mismatch_db * rng.standard_t(4, (2, device.max() + 1))[:, device]
    rss_db = rss_db + gain_db
    if has_floor:
        rss_db = sum_powers_db(np.array([rss_db, floor_db + floor_offset_db]))
    sigma_db = _sample_sigmas(0.6, 4, 0.4, count, rng)
    rss_db = rss_db + rng.normal(0, sigma_db)
    pos_sigma_m = _sample_sigmas(3, 20, 0.8, count, rng)
    pos_sigma_m *= rng.random() < 0.4
    xy_m = xy_m + rng.normal(0, pos_sigma_m[:, None], (count, 2))

    bound = np.zeros(count, np.int8)
    bound[(rss_db < floor_db) & (not has_floor)] = UPPER
    if rng.random() < 0.12:
        ceiling_db = max(sorted_db[-1] - rng.uniform(0, 25), floor_db + 10)
        ceilings_db = ceiling_db + rng.normal(0, rng.uniform(0, 3), count)
        bound[rss_db > ceilings_db] = LOWER
        rss_db = np.minimum(rss_db, ceilings_db)
    observations = Observations(
        xy_m=xy_m,
        rss_db=np.maximum(rss_db, floor_db - 20),
        bound=bound,
        sigma_db=sigma_db * (rng.random() < 0.3) * rng.lognormal(0, 0.4),
        pos_sigma_m=pos_sigma_m * (rng.random() < 0.4) * rng.lognormal(0, 0.2),
        device=device,
    )
    if rng.random() < 0.24:
        _inject_outliers(observations, rng)
    detected = observations.detected
    if detected.any():
        observations.rss_db[~detected] = estimate_detection_limit_db(observations.rss_db[detected])
    if rng.random() < 0.1:  # only the strongest are sent, as in the paper
        sent_count = min(detected.sum(), int(sample_log_uniform(rng, 15, 300)))
        order = np.lexsort([-observations.rss_db, ~detected])
        return observations[order[: max(MIN_NETWORK_OBSERVATIONS, sent_count)]]
    return observations


def _sample_sigmas(low: float, high: float, log_sigma: float, count: int, rng: Generator) -> Floats:
    """Sample one sigma from `low` to `high`, and in 30% of calls vary it by `log_sigma`."""
    common_sigma = sample_log_uniform(rng, low, high)
    return common_sigma * rng.lognormal(0, log_sigma * (rng.random() < 0.3), count)


def _inject_outliers(observations: Observations, rng: Generator) -> None:
    """Modify up to 12% of `observations`, with one to four kinds of fault."""
    xy_m, rss_db, count = observations.xy_m, observations.rss_db, len(observations)
    max_db, min_db = rss_db.max(), rss_db.min()
    faults = rng.choice(len(_Fault), rng.integers(1, 5))
    outliers = rng.choice(count, int(count * rng.uniform(0, 0.12)) + 1, replace=False)
    for fault, rows in zip(faults.tolist(), np.array_split(outliers, len(faults)), strict=True):
        if fault == _Fault.NOISY_HIGH_LEVEL:
            rss_db[rows] = max_db + rng.uniform(0, 70) + rng.normal(0, rng.uniform(0, 8), len(rows))
        elif fault == _Fault.RANDOM_LEVEL:
            rss_db[rows] = rng.uniform(min_db, max_db + rng.uniform(0, 40), len(rows))
        elif fault == _Fault.BIASED_LEVEL:
            rss_db[rows] += rng.uniform(10, 45) * rng.choice([1, rng.choice([-1, 1])], len(rows))
        elif fault == _Fault.WRONG_POSITION:
            xy_m[rows] = rng.choice(xy_m, len(rows)) + rng.normal(0, 20, 2)
        elif fault == _Fault.CONSTANT_HIGH_LEVEL:
            rss_db[rows] = max_db + rng.uniform(-10, 60)
        if fault != _Fault.WRONG_POSITION:
            observations.bound[rows] = UPPER if fault == _Fault.NON_DETECTION else EXACT
