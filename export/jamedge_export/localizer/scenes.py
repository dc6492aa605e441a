"""Simulated scenes with a jammer at the origin, and optionally others.

These are the only training data of the localizer's networks.
"""

from collections import deque
from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.neural_features import (
    MAX_NETWORK_OBSERVATIONS,
    MIN_NETWORK_OBSERVATIONS,
)
from jamedge.localizer.inputs.observations import Observations
from jamedge.localizer.pathloss import predict_rss_db, sum_powers_db
from jamedge.localizer.separation.peak_candidates import MIN_PEAK_OBSERVATIONS
from jamedge.simulate.noise import sample_log_uniform
from jamedge_export.localizer import jammer_sites, propagation, receiver_layouts
from jamedge_export.localizer.measurement_model import simulate_observations
from jamedge_export.localizer.ray_tracing import TracedField


class _Environment(NamedTuple):
    generate_fields: Callable[[Generator], Iterator[TracedField]]
    sample_positions: Callable[[TracedField, int, Generator], Floats]
    simulate_levels: Callable[[TracedField, Floats, Generator], Floats]
    scenes_per_field: int
    noise_floor_probability: float


_ENVIRONMENTS = (
    _Environment(
        jammer_sites.generate_street_fields,
        receiver_layouts.sample_street_positions,
        propagation.simulate_street_levels,
        scenes_per_field=72,
        noise_floor_probability=0.15,
    ),
    _Environment(
        jammer_sites.generate_rooftop_fields,
        receiver_layouts.sample_rooftop_positions,
        propagation.simulate_rooftop_levels,
        scenes_per_field=48,
        noise_floor_probability=0.15,
    ),
    _Environment(
        jammer_sites.generate_campus_fields,
        receiver_layouts.sample_campus_positions,
        propagation.simulate_campus_levels,
        scenes_per_field=36,
        noise_floor_probability=0.6,
    ),
)
_TERRAIN_SCENE_COUNT = 48  # without ray tracing, for each round of `_ENVIRONMENTS`


class _GroundTruth(NamedTuple):
    xy_m: Floats
    levels_db: list[Floats]  # for each jammer
    noise_floor_probability: float


class Scene(NamedTuple):
    observations: Observations
    xy_m: Floats  # the true receiver positions
    levels_db: Floats  # (jammer, position)


def generate_scenes(rng: Generator, extra_jammer_probability: float = 0.0) -> Iterator[Scene]:
    """Yield scenes in which each jammer is followed by another with `extra_jammer_probability`."""
    truths = _generate_truths(rng, extra_jammer_probability)
    return _observe_truths(truths, MIN_NETWORK_OBSERVATIONS, rng)


def generate_separated_scenes(rng: Generator, extra_jammer_probability: float) -> Iterator[Scene]:
    """Yield scenes of two receiver groups with a gap between them.

    The second group may have its own jammer, or a line of sight to the first.
    """

    def sample_truth() -> _GroundTruth:
        half_width_m, free_space = sample_log_uniform(rng, 60, 1200), rng.random() < 0.3
        offset_m = np.array([half_width_m * sample_log_uniform(rng, 2.5, 40), 0])
        half_widths_m = half_width_m, half_width_m * sample_log_uniform(rng, 0.05, 2)
        first_m, second_m = (
            rng.uniform(-size_m, size_m, (int(sample_log_uniform(rng, 3, 80)), 2))
            for size_m in half_widths_m
        )
        xy_m = np.vstack([first_m, second_m + offset_m])
        jammers_m: list[Floats] = [np.zeros(2)]
        if rng.random() < extra_jammer_probability:
            jammers_m.append(offset_m)
        elif rng.random() < 0.4:  # a strong jammer, near neither group
            jammers_m[0] = offset_m / 2 + rng.normal(0, 0.4 * offset_m[0], 2)
        levels_db = _simulate_terrain_jammers(xy_m, jammers_m, free_space, rng)
        second_db = levels_db[0][len(first_m) :]
        excess_loss_db = predict_rss_db(offset_m, jammers_m[0]) - second_db.mean()
        second_db += excess_loss_db * max(rng.uniform(-2, 1), 0)
        return _GroundTruth(xy_m, levels_db, noise_floor_probability=0.2)

    return _observe_truths(iter(sample_truth, None), MIN_PEAK_OBSERVATIONS, rng)


def _simulate_terrain_jammers(
    xy_m: Floats, jammers_m: list[Floats], free_space: bool, rng: Generator
) -> list[Floats]:
    return [
        propagation.simulate_terrain_levels(xy_m - jammer_m, rng, free_space=free_space)
        for jammer_m in jammers_m
    ]


def _observe_truths(
    truths: Iterator[_GroundTruth], min_count: int, rng: Generator
) -> Iterator[Scene]:
    for truth in truths:
        xy_m, levels_db = truth.xy_m, np.array(truth.levels_db)
        if len(levels_db) > 1 and len(xy_m) >= min_count:
            # In some scenes the other jammers peak near the first, whatever their surroundings.
            peaks_db = levels_db.max(axis=1, keepdims=True).clip(-200)
            equalization_db = (peaks_db[0] - peaks_db[1:]) * (rng.random() < 0.3)
            levels_db[1:] += rng.normal(equalization_db, rng.uniform(2, 10))
        rss_db = sum_powers_db(levels_db)
        if len(rss_db) >= min_count and np.isfinite(rss_db).sum() > 3:
            observations = simulate_observations(xy_m, rss_db, truth.noise_floor_probability, rng)
            if observations.detected.sum() >= 3:
                yield Scene(observations, xy_m, levels_db)


def _generate_truths(rng: Generator, extra_jammer_probability: float) -> Iterator[_GroundTruth]:
    def sample_receiver_count(sparse_probability: float) -> int:
        if rng.random() < sparse_probability:
            return int(sample_log_uniform(rng, 14, 300))
        return int(rng.uniform(300, MAX_NETWORK_OBSERVATIONS))

    def sample_extra_jammer_count(max_count: int) -> int:
        if not extra_jammer_probability:
            return 0
        return min(int(rng.geometric(1 - extra_jammer_probability)) - 1, max_count)

    histories = [deque[TracedField](maxlen=3) for _ in _ENVIRONMENTS]
    generators = [environment.generate_fields(rng) for environment in _ENVIRONMENTS]
    for fields in zip(*generators, strict=True):
        for field, environment, history in zip(fields, _ENVIRONMENTS, histories, strict=True):
            cell_m = field.town.cell_m  # random for each town, so it identifies the town
            town_fields = [field, *(other for other in history if other.town.cell_m == cell_m)]
            history.append(field)
            for _ in range(environment.scenes_per_field):
                xy_m = environment.sample_positions(field, sample_receiver_count(0.3), rng)
                levels_db = []
                for other in town_fields[: 1 + sample_extra_jammer_count(3)]:
                    jammer_m = np.subtract(other.town.centre_cell, field.town.centre_cell) * cell_m
                    levels_db.append(environment.simulate_levels(other, xy_m - jammer_m, rng))
                yield _GroundTruth(xy_m, levels_db, environment.noise_floor_probability)
        for _ in range(_TERRAIN_SCENE_COUNT):
            xy_m = receiver_layouts.sample_terrain_positions(sample_receiver_count(0.4), rng)
            free_space = rng.random() < 0.15
            jammers_m: list[Floats] = [np.zeros(2)]
            for _ in range(sample_extra_jammer_count(min(7, len(xy_m)))):
                jammers_m.append(rng.choice(xy_m) + rng.normal(0, 0.1 * xy_m.std(axis=0)))
            levels_db = _simulate_terrain_jammers(xy_m, jammers_m, free_space, rng)
            yield _GroundTruth(xy_m, levels_db, noise_floor_probability=0.6)
