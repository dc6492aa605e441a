"""Ray tracing of a jammer's field over a town, at ground and roof level.

Walls are vertical, so a path is a polyline in the plane with a constant slope. Each planar ray
represents a beam, which is an interval of slopes. A wall splits the beam: slopes below its top are
reflected, and the rest continue.
"""

from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter

from jamedge.localizer.array_types import Floats, Ints
from jamedge.simulate.noise import sample_log_uniform
from jamedge_export.localizer.town import Town

FIELD_HALF_CELLS = 120
FIELD_CELLS = 2 * FIELD_HALF_CELLS + 1  # along each side; the jammer is in the centre cell
RECEIVER_HEIGHT_M = 1.5
_RAY_COUNT = 1200
_STEP_COUNT = 170
_MIN_RAY_POWER = 3e-4  # a weaker reflection is dropped


class TracedField(NamedTuple):
    """Rasters around one jammer. Powers are relative to free space."""

    town: Town
    height_difference_m: Floats  # from the jammer down to a receiver
    direct: Floats
    reflected: Floats
    scattered: Floats  # power scattered around corners, before its loss
    detour_m: Floats  # the excess path length over the highest obstacle
    depth_m: Floats  # of building under the straight line from the jammer


def get_raster_indices(points: Floats) -> tuple[Ints, Ints]:
    """Return the rows and columns of `points`, which are in cells from the jammer."""
    rows, columns = np.rint(points + FIELD_HALF_CELLS).astype(int).clip(0, 2 * FIELD_HALF_CELLS).T
    return rows, columns


def compute_reflectance(cosine: Floats, permittivity: float, *, ground: bool = False) -> Floats:
    """Return the Fresnel reflectance for vertical polarisation, from the cosine of incidence."""
    transmitted = np.sqrt(permittivity - 1 + cosine**2)
    incident = cosine * permittivity if ground else cosine
    reflectance: Floats = ((incident - transmitted) / (incident + transmitted)) ** 2
    return reflectance


def trace_field(town: Town, mast_m: float, rng: Generator, *, include_roofs: bool) -> TracedField:
    """Trace a `town` of `FIELD_CELLS` cells a side.

    With `include_roofs`, reflections also reach the roofs, which takes longer.
    """
    ray_cells, ray_sample_index, range_cells = _compute_ray_grid()
    rise_m = town.surface_m - town.surface_m[FIELD_HALF_CELLS, FIELD_HALF_CELLS] - mast_m
    rise, steps = rise_m.ravel() / town.cell_m, np.arange(_STEP_COUNT + 1).clip(0.5)
    receiver_height, walls = RECEIVER_HEIGHT_M / town.cell_m, town.indoor_depth_m.ravel() > 0

    slopes = rise[ray_cells] / steps
    horizon = np.maximum.accumulate(slopes, axis=1)
    edge = np.maximum.accumulate(np.where(slopes == horizon, steps, 0), axis=1).ravel()[
        ray_sample_index
    ]
    cells = range_cells.clip(0.5)
    obstruction_angle = np.arctan(horizon.ravel()[ray_sample_index]) - np.arctan(
        (rise + receiver_height) / cells
    )
    detour = obstruction_angle.clip(0) ** 2 / 2 * cells * edge / np.maximum(cells - edge, 0.5)
    depth = np.cumsum(walls[ray_cells], axis=1).ravel()[ray_sample_index]

    max_rise = (rise if include_roofs else rise[~walls]).max() + receiver_height
    reflections = _trace_reflections(town, rise, receiver_height, max_rise, rng) * (
        range_cells**2 + (rise + receiver_height) ** 2
    )
    line_of_sight, reflected, detour, depth = (
        raster.reshape(FIELD_CELLS, FIELD_CELLS).astype(float)
        for raster in (obstruction_angle <= 0, reflections, detour, depth)
    )
    direct = np.maximum(
        line_of_sight, uniform_filter(line_of_sight, 3) ** 2 * (town.indoor_depth_m <= 0)
    )
    scattered = uniform_filter(direct + reflected, 13).clip(0)
    detour_m, depth_m = detour * town.cell_m, depth * town.cell_m
    return TracedField(
        town, -rise_m - RECEIVER_HEIGHT_M, direct, reflected, scattered, detour_m, depth_m
    )


def _trace_reflections(
    town: Town, rise: Floats, receiver_height: float, max_rise: float, rng: Generator
) -> Floats:
    """Return the power that walls reflect into each cell. Lengths are in cells."""
    walls, wall_normal = town.indoor_depth_m.ravel() > 0, town.wall_normal.ravel()
    # Towers have metal cladding and coated glass.
    is_metallic = rng.random() < (0.3 if max_rise > 20 else 0.1)
    permittivity = sample_log_uniform(rng, 12, 1000) if is_metallic else rng.uniform(4, 12)
    roughness = rng.uniform(0, 0.06)
    specular = 1.0 if rng.random() < 0.6 else rng.uniform(0.4, 1)
    heading = np.exp(2j * np.pi * np.arange(_RAY_COUNT) / _RAY_COUNT)
    # `over_building` is 1 while a ray is over a building.
    rays = np.array([heading * (rng.random(_RAY_COUNT) - 0.5), heading])
    beams = np.tile([[1.0], [-99], [99], [walls[FIELD_CELLS * FIELD_CELLS // 2]]], _RAY_COUNT)
    cells, deposits = [], []
    for step in range(1, _STEP_COUNT):
        (point, heading), (power, min_slope, max_slope, over_building) = rays, beams
        point += heading
        cell = _get_cell_index(point)
        surface_slope, inside = rise[cell] / step, walls[cell]
        hit = inside & (over_building == 0) & ((heading * wall_normal[cell].conj()).real > 0)
        reflecting = np.flatnonzero(hit & (surface_slope > min_slope))

        wall = wall_normal[cell[reflecting]] * np.exp(
            1j * roughness * rng.standard_normal(len(reflecting))
        )
        cosine = np.abs((heading[reflecting] * wall.conj()).real)
        reflected_rays = rays[:, reflecting] - [[0.5], [2]] * (cosine * wall)
        reflected_beams = beams[:, reflecting]
        reflected_beams[0] *= compute_reflectance(cosine, permittivity) * specular
        reflected_beams[2] = np.minimum(reflected_beams[2], surface_slope[reflecting])

        over_building[:] = hit | (inside & (over_building > 0))
        clear = ~inside | (over_building > 0)  # the others are leaving the wall that reflected them
        np.maximum(min_slope, surface_slope, out=min_slope, where=clear)
        slope = surface_slope + receiver_height / step
        illuminated = np.flatnonzero(
            clear & (power < 1) & (min_slope <= slope) & (slope <= max_slope)
        )
        cells.append(cell[illuminated])
        deposits.append(power[illuminated] / step / (1 + slope[illuminated] ** 2))

        rays, beams = np.hstack([rays, reflected_rays]), np.hstack([beams, reflected_beams])
        active = (beams[1] < np.minimum(beams[2], max(max_rise, 0) / step)) & (
            beams[0] > _MIN_RAY_POWER
        )
        rays, beams = rays.compress(active, axis=1), beams.compress(active, axis=1)
    total = np.bincount(np.concatenate(cells), np.concatenate(deposits), FIELD_CELLS * FIELD_CELLS)
    return total * 2 * np.pi / _RAY_COUNT


@cache
def _compute_ray_grid() -> tuple[Ints, Ints, Floats]:
    """Return the cells along each direct ray, each cell's index among those, and its range."""
    heading = np.exp(2j * np.pi * np.arange(_RAY_COUNT) / _RAY_COUNT)
    ray_cells = _get_cell_index(heading[:, None] * np.arange(_STEP_COUNT + 1))
    offset = (np.indices((FIELD_CELLS, FIELD_CELLS)) - FIELD_HALF_CELLS).reshape(2, -1).T @ [1, 1j]
    ray = np.rint(np.angle(offset) / (2 * np.pi) * _RAY_COUNT).astype(int) % _RAY_COUNT
    return ray_cells, ray * (_STEP_COUNT + 1) + np.rint(np.abs(offset)).astype(int), np.abs(offset)


def _get_cell_index(point: np.ndarray) -> Ints:
    row, column = (
        np.clip(axis + FIELD_HALF_CELLS + 0.5, 0, FIELD_CELLS - 1).astype(int)
        for axis in (point.real, point.imag)
    )
    cell: Ints = row * FIELD_CELLS + column
    return cell
