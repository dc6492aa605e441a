"""Random receiver positions around a jammer at the origin."""

import numpy as np
from numpy.random import Generator

from jamedge.localizer.array_types import Floats
from jamedge.simulate.noise import sample_log_uniform
from jamedge_export.localizer.random_field import sample_random_field
from jamedge_export.localizer.ray_tracing import FIELD_HALF_CELLS, TracedField, get_raster_indices


def _sample_square(half_cells: float, max_offset: float, count: int, rng: Generator) -> Floats:
    """Sample cells in a square centred within `max_offset * half_cells` of the jammer."""
    centre = rng.uniform(-1, 1, 2) * half_cells * max_offset
    low = np.maximum(centre - half_cells, -FIELD_HALF_CELLS)
    high = np.minimum(centre + half_cells, FIELD_HALF_CELLS)
    return rng.uniform(low, high, (count, 2))


def sample_street_positions(field: TracedField, count: int, rng: Generator) -> Floats:
    """Sample receivers at street level, around a jammer in the street."""
    half_cells = (
        sample_log_uniform(rng, 28, FIELD_HALF_CELLS)
        if rng.random() < 0.3
        else rng.uniform(70, FIELD_HALF_CELLS)
    )
    points = _sample_square(half_cells, 1.1 if rng.random() < 0.1 else 0.5, 4 * count, rng)
    include_indoors = rng.random() < 0.2
    keep = (field.town.indoor_depth_m[get_raster_indices(points)] <= 0) | include_indoors
    if rng.random() < 0.15:  # clustered receivers
        keep &= sample_random_field(points, 30, rng) > rng.uniform(-1, 1.5, len(points))
    return points[keep][:count] * field.town.cell_m


def sample_rooftop_positions(field: TracedField, count: int, rng: Generator) -> Floats:
    """Sample receivers on roofs and in streets, around a jammer on a roof."""
    half_width_m = sample_log_uniform(rng, 75, 200) if rng.random() < 0.7 else rng.uniform(200, 500)
    points = _sample_square(half_width_m / field.town.cell_m, 0.3, count, rng)
    if rng.random() < 0.2:  # only in the streets
        points = points[field.town.indoor_depth_m[get_raster_indices(points)] <= 0]
    return points * field.town.cell_m


def sample_campus_positions(field: TracedField, count: int, rng: Generator) -> Floats:
    """Sample receivers on outdoor routes among hills, trees and buildings."""
    half_cells = rng.uniform(70, 1.3 * FIELD_HALF_CELLS)
    points = _sample_positions_near_jammer(2 * count, rng) * half_cells
    points = points[np.abs(points).max(axis=1) < FIELD_HALF_CELLS]
    outdoors: Floats = points[field.town.indoor_depth_m[get_raster_indices(points)] < -3][:count]
    return outdoors * field.town.cell_m


def sample_terrain_positions(count: int, rng: Generator) -> Floats:
    half_width_m = (
        sample_log_uniform(rng, 150, 2500) if rng.random() < 0.4 else rng.uniform(700, 1600)
    )
    xy_m = _sample_positions_near_jammer(count, rng) * half_width_m
    if rng.random() < 0.5:  # an inaccessible area around the jammer
        xy_m = xy_m[
            np.hypot(*(xy_m - rng.normal(0, 20, 2)).T) > half_width_m * rng.uniform(0, 0.07)
        ]
    return xy_m


def _sample_positions_near_jammer(count: int, rng: Generator) -> Floats:
    """Sample an area about 2 wide, denser at its centre, with the origin in or near it."""
    points = _sample_unit_positions(count, rng)
    points *= np.hypot(*points.T)[:, None] ** rng.uniform(0, 0.5)
    if rng.random() < 0.7:  # a jammer is seldom far from a road
        points += rng.uniform(-0.8, 0.8, 2)
        nearest = points[np.hypot(*points.T).argmin()]
        shifted: Floats = points - nearest - rng.normal(0, sample_log_uniform(rng, 0.02, 0.1), 2)
        return shifted
    return points + rng.uniform(-1, 1, 2) * (1.3 if rng.random() < 0.15 else 0.8)


def _sample_unit_positions(count: int, rng: Generator) -> Floats:
    """Sample the square from -1 to 1, uniformly or along routes with stops."""
    if rng.random() < 0.3:
        return rng.uniform(-1, 1, (count, 2))
    leg_count = int(sample_log_uniform(rng, 2, 20) if rng.random() < 0.2 else rng.uniform(60, 400))
    headings = np.cumsum(
        rng.normal(0, rng.uniform(0, 0.5), leg_count) + rng.integers(-1, 2, leg_count) * np.pi / 2
    )
    corners = np.cumsum(rng.exponential(0.15 + 1 / leg_count, leg_count) * np.exp(1j * headings))
    cumulative_dwell = np.cumsum(rng.gamma(1.5, size=leg_count))
    along = np.interp(
        rng.uniform(cumulative_dwell[0], cumulative_dwell[-1], count),
        cumulative_dwell,
        corners - corners.mean(),
    )
    points = np.column_stack([along.real, along.imag]) + rng.normal(0, 0.002, (count, 2))
    folded: Floats = np.abs((points - 1) % 4 - 2) - 1  # reflected into the square
    return folded
