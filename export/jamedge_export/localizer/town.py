"""Random towns: building footprints, building heights and terrain."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from scipy.ndimage import label, zoom
from scipy.spatial import KDTree

from jamedge.localizer.array_types import Floats, Ints
from jamedge.simulate.noise import sample_log_uniform

_TOWN_CELLS = 400  # along each side


class Town(NamedTuple):
    cell_m: float
    indoor_depth_m: Floats  # the distance inside a building; negative outdoors
    wall_normal: np.ndarray  # the inward normal of the nearest wall, as a complex number
    ground_m: Floats
    surface_m: Floats  # the roof, or else the ground
    centre_cell: tuple[int, int] = 0, 0  # the row and column of a crop in the whole town

    def crop_around(self, row: int, column: int, half_cells: int) -> "Town":
        window = np.s_[
            row - half_cells : row + half_cells + 1, column - half_cells : column + half_cells + 1
        ]
        return Town(
            cell_m=self.cell_m,
            indoor_depth_m=self.indoor_depth_m[window],
            wall_normal=self.wall_normal[window],
            ground_m=self.ground_m[window],
            surface_m=self.surface_m[window],
            centre_cell=(row, column),
        )


def generate_town(
    rng: Generator, cell_m: float, roof_height_m: float, *, campus: bool = False
) -> Town:
    """`roof_height_m` is the median. A campus has smaller buildings and wider gaps."""
    indoor_depth_m = _generate_street_plan(rng, cell_m, campus)
    slope = np.gradient(indoor_depth_m)  # wall directions without raster aliasing
    wall_normal = (slope[0] + 1j * slope[1]) / (np.hypot(*slope) + 1e-9)
    grade = sample_log_uniform(rng, 0.005, 0.06) * (campus or rng.random() < 0.3)
    ground_m = grade * _TOWN_CELLS * cell_m / 12 * _sample_smooth_noise(rng, 7, 3)
    block, block_count = label(indoor_depth_m > 0)
    base_m = np.bincount(block.ravel(), ground_m.ravel()) / np.bincount(block.ravel())
    height_factors = rng.lognormal(0, rng.uniform(0.2, 0.8), block_count + 1).clip(0.2, 3)
    roof_m = base_m + roof_height_m * height_factors
    surface_m = np.where(block > 0, np.maximum(roof_m[block], ground_m + 3), ground_m)
    return Town(cell_m, indoor_depth_m, wall_normal, ground_m, surface_m)


def _generate_street_plan(rng: Generator, cell_m: float, campus: bool) -> Floats:
    """Return the indoor depth of a grid or Voronoi street plan, with avenues and squares."""
    east, north = np.indices((_TOWN_CELLS, _TOWN_CELLS), np.float32) * cell_m
    if rng.random() < 0.5:  # curved streets
        east, north = (
            axis + _sample_smooth_noise(rng, 9, 3) * rng.uniform(0, 20) for axis in (east, north)
        )
    width_m = rng.uniform(25, 50) if campus else rng.uniform(6, 32)
    block_m = width_m + rng.uniform(35, 80 if campus else 130)
    if is_grid := rng.random() < 0.5:
        (east_m, column), (north_m, row) = (
            _generate_parallel_streets(axis, block_m * stretch, width_m, rng)
            for axis, stretch in ((east, 1), (north, rng.uniform(0.8, 1.8)))
        )
        kerb_m, block = np.minimum(east_m, north_m), column * 101 + row
    else:
        seeds = rng.uniform(
            0, _TOWN_CELLS * cell_m, (int((_TOWN_CELLS * cell_m / block_m) ** 2), 2)
        )
        range_m, nearest = KDTree(seeds).query(np.stack([east, north], axis=-1), 2)
        block, sites = nearest[..., 0], seeds @ [1, 1j]
        kerb_m = np.diff(range_m**2)[..., 0] / 2 / np.abs(np.diff(sites[nearest])[..., 0])
        kerb_m -= width_m * 0.4
    for _ in range(rng.integers(0, 9) if is_grid else rng.integers(4, 20)):
        angle, (x, y) = rng.uniform(0, np.pi), rng.uniform(0, _TOWN_CELLS * cell_m, 2)
        across = (east - x) * np.cos(angle) + (north - y) * np.sin(angle)
        kerb_m = np.minimum(kerb_m, np.abs(across) - rng.uniform(5, 22))
    plaza_sample, courtyard_sample = rng.random((2, block.max() + 1))[:, block]
    kerb_m = np.minimum(
        kerb_m,
        np.where(
            courtyard_sample < rng.uniform(-0.3, 0.8), 12 + 40 * courtyard_sample - kerb_m, 99
        ),
    )
    kerb_m[plaza_sample < rng.uniform(0, 0.3) + 0.3 * campus] = -30
    if rng.random() < 0.5:  # parks and rivers
        kerb_m = np.minimum(kerb_m, 100 * (rng.uniform(0, 1.5) - _sample_smooth_noise(rng, 8)))
    if rng.random() < 0.2:  # detached buildings
        kerb_m = np.minimum(kerb_m, 10 * (rng.uniform(-0.3, 1) - _sample_smooth_noise(rng, 80)))
    indoor_depth_m: Floats = kerb_m
    return indoor_depth_m


def _generate_parallel_streets(
    along_m: Floats, block_m: float, width_m: float, rng: Generator
) -> tuple[Floats, Ints]:
    """Return each point's distance from the nearer street, and the index of its block."""
    centres = np.cumsum(block_m * rng.uniform(0.7, 1.3, 140)) - 4 * block_m
    half_width_m = width_m / 2 * rng.lognormal(0, 0.3, 140)
    block_index = np.searchsorted(centres, along_m).clip(1)
    before_m = along_m - (centres + half_width_m)[block_index - 1]
    after_m = (centres - half_width_m)[block_index] - along_m
    return np.minimum(before_m, after_m), block_index


def _sample_smooth_noise(rng: Generator, grid_size: int, order: int = 1) -> Floats:
    coarse = rng.standard_normal((grid_size, grid_size), np.float32)
    smooth: Floats = zoom(coarse, _TOWN_CELLS / grid_size, order=order) * 1.5
    return smooth
