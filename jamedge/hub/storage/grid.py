"""Cells of space and slots of time, which index the reports and define their adjacency.

A bucket is one cell in one slot.
"""

import math
from functools import lru_cache
from itertools import product

# Devices this close are always in adjacent cells. Over 18 km apart, they never are.
CELL_M = 5000.0
SLOT_S = 300  # also the longest gap within an incident
EARTH_RADIUS_M = 6_371_000.0

# Cubes in Earth-centred coordinates have no discontinuity at the poles or the antimeridian.
_AXIS_BITS = 12
_AXIS_OFFSET = 1 << _AXIS_BITS - 1
_NEIGHBOUR_OFFSETS = [
    (x << 2 * _AXIS_BITS) + (y << _AXIS_BITS) + z for x, y, z in product((-1, 0, 1), repeat=3)
]


def _convert_to_cartesian_m(lat: float, lon: float) -> tuple[float, float, float]:
    lat, lon = math.radians(lat), math.radians(lon)
    axis_distance_m = EARTH_RADIUS_M * math.cos(lat)
    z_m = EARTH_RADIUS_M * math.sin(lat)
    return axis_distance_m * math.cos(lon), axis_distance_m * math.sin(lon), z_m


@lru_cache(maxsize=1 << 15)  # most devices are stationary
def compute_cell(lat: float, lon: float) -> int:
    """Return the index of the cell that contains a position. It is never negative."""
    x, y, z = (int(metres / CELL_M + _AXIS_OFFSET) for metres in _convert_to_cartesian_m(lat, lon))
    return x << 2 * _AXIS_BITS | y << _AXIS_BITS | z


def get_unpositioned_cell(device_id: int) -> int:
    """Return the cell of a device's reports without a usable position. It has no neighbours."""
    return -1 - device_id


def get_neighbourhood(cell: int) -> list[int]:
    """Return `cell` and the adjacent cells."""
    return [cell] if cell < 0 else [cell + offset for offset in _NEIGHBOUR_OFFSETS]


def compute_distance_m(first: tuple[float, float], second: tuple[float, float]) -> float:
    """Return the chord length between two (latitude, longitude) pairs."""
    return math.dist(_convert_to_cartesian_m(*first), _convert_to_cartesian_m(*second))
