"""The default method: selection of an estimator by the number and geometry of the observations."""

from typing import NamedTuple

import numpy as np

from jamedge.localizer.array_types import Ints
from jamedge.localizer.estimators import least_squares, neural
from jamedge.localizer.estimators.geometry import fit_principal_axis
from jamedge.localizer.estimators.neural_features import (
    MAX_NETWORK_OBSERVATIONS,
    MIN_NETWORK_OBSERVATIONS,
    build_network_input,
    select_near_peak,
)
from jamedge.localizer.estimators.posterior import Posterior
from jamedge.localizer.estimators.sampler import PARTICLE_COUNT, sample_posterior
from jamedge.localizer.inputs.device_gains import calibrate_device_gains
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.inputs.observations import Observations, compute_effective_rss_db
from jamedge.localizer.method_names import DefaultEstimatorName

_MAX_OBSERVATIONS = 30_000  # the nearest to the peak; the rest add almost no information
_MAX_SAMPLER_OBSERVATIONS = 32
_DOMINANT_LEAD_DB = 20.0  # a device this far above all others is checked against them
_MAX_DISAGREEMENT_RADII = 2.0  # in the `radius95_m` of the estimate from the other devices
_MIN_OTHER_DEVICES = 5  # for an estimate that excludes the dominant device


class EstimatorResult(NamedTuple):
    posterior: Posterior
    method: DefaultEstimatorName
    observations: Observations  # those that the estimator used


def estimate_position(observations: Observations) -> EstimatorResult:
    """Estimate the position, so that no single device can contradict all the others.

    If one device is dominant, estimate again without it. Return that second result if the distance
    between the two, or the first's radius, exceeds `_MAX_DISAGREEMENT_RADII` of its `radius95_m`.
    """
    result = _estimate_posterior(observations)
    dominant_device = _find_dominant_device(observations)
    if dominant_device is None:
        return result
    reduced_result = _estimate_posterior(observations[observations.device != dominant_device])
    full, reduced = result.posterior, reduced_result.posterior
    shift_m = float(compute_distances(full.point_estimate_m, reduced.point_estimate_m))
    is_outlier = max(shift_m, full.radius95_m) > _MAX_DISAGREEMENT_RADII * reduced.radius95_m
    return reduced_result if is_outlier else result


def _find_dominant_device(observations: Observations) -> int | None:
    """Return the strongest device, if it leads by `_DOMINANT_LEAD_DB` or has 3+ detections."""
    if observations.detecting_device_count <= _MIN_OTHER_DEVICES:
        return None
    level_db = np.where(observations.detected, observations.rss_db, -np.inf)
    device = int(observations.device[level_db.argmax()])
    own = observations.detected & (observations.device == device)
    lead_db = level_db.max() - level_db[~own].max()
    return device if lead_db > (_DOMINANT_LEAD_DB if np.count_nonzero(own) < 3 else 0) else None


def _estimate_posterior(observations: Observations) -> EstimatorResult:
    observations = calibrate_device_gains(select_near_peak(observations, _MAX_OBSERVATIONS))
    can_use_network = (
        len(observations) >= MIN_NETWORK_OBSERVATIONS
        and not fit_principal_axis(observations.xy_m).is_straight
    )
    network_input = build_network_input(observations) if can_use_network else None
    has_routes = _has_few_moving_devices(observations)
    # With many observations the strongest is an adequate start, and a valid fit avoids inference.
    if network_input and len(observations) > MAX_NETWORK_OBSERVATIONS and not has_routes:
        start = Posterior.from_circle(network_input.origin_m, network_input.scale_m)
        if fitted := _run_least_squares(observations, start):
            return fitted
    network_posterior = neural.infer_posterior(network_input) if network_input else None
    # The network uses the neighbourhood of the peak, which in a small fleet is one vehicle's route.
    if network_posterior is None or has_routes:
        result = _run_sampler(observations, network_posterior)
        # Along a few routes, a fit can absorb large-scale shadowing without larger residuals.
        inflation = 3.0 if has_routes else 1.0
        return _run_least_squares(observations, result.posterior, inflation) or result
    if fitted := _run_least_squares(observations, network_posterior):
        return fitted
    # Among a few receivers each gain matters, and the sampler models gains better.
    if len(observations) <= _MAX_SAMPLER_OBSERVATIONS:
        return _run_sampler(observations, network_posterior)
    return EstimatorResult(network_posterior, "network", observations)


def _run_least_squares(
    observations: Observations, start: Posterior, inflation: float = 1.0
) -> EstimatorResult | None:
    refined = least_squares.refine_posterior(observations, start)
    if refined is None:
        return None
    return EstimatorResult(refined.scale_spread(inflation), "least-squares", observations)


def _has_few_moving_devices(observations: Observations) -> bool:
    max_device_count = min(_MAX_SAMPLER_OBSERVATIONS, observations.detected.sum() / 2)
    return bool(observations.detecting_device_count <= max_device_count)


def _run_sampler(
    observations: Observations, network_posterior: Posterior | None
) -> EstimatorResult:
    """Return the sampler's posterior, mixed with `network_posterior` if there is one."""
    selected = observations[_select_informative_rows(observations)]
    if network_posterior is None:
        return EstimatorResult(sample_posterior(selected), "sampler", selected)
    is_small = len(observations) <= _MAX_SAMPLER_OBSERVATIONS
    sampled = sample_posterior(selected, PARTICLE_COUNT // 4 if is_small else PARTICLE_COUNT)
    return EstimatorResult(network_posterior.mix_with(sampled), "network+sampler", selected)


def _select_informative_rows(observations: Observations) -> Ints:
    """Select rows by farthest-point sampling, weighted towards high levels and unused devices."""
    if len(observations) <= _MAX_SAMPLER_OBSERVATIONS:
        return np.arange(len(observations))
    level_db = compute_effective_rss_db(observations)
    weights = 10 ** ((level_db - level_db.max()) / 30)
    rows, gap_m = [int(level_db.argmax())], np.full(len(observations), np.inf)
    is_device_unused = np.ones(len(observations), bool)
    while len(rows) < _MAX_SAMPLER_OBSERVATIONS:
        gap_m = np.minimum(gap_m, compute_distances(observations.xy_m, observations.xy_m[rows[-1]]))
        is_device_unused &= observations.device != observations.device[rows[-1]]
        rows.append(int((gap_m * weights * (1 + 9 * is_device_unused)).argmax()))
    return np.unique(rows)
