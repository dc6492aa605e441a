"""Coarsening of positions to a fixed grid, for devices whose reports leave the host."""

import math

from jamedge.core.geodesy import METRES_PER_DEGREE
from jamedge.monitor.position_tracker import PositionEstimate

_CELL_DEG = 0.01  # 1.1 km
CELL_SIGMA_M = _CELL_DEG * METRES_PER_DEGREE / math.sqrt(6)  # RMS distance from a cell's centre


def coarsen_position(position: PositionEstimate) -> PositionEstimate:
    """Return the centre of the grid cell that contains `position`."""
    lat = min((math.floor(position.lat / _CELL_DEG) + 0.5) * _CELL_DEG, 90 - _CELL_DEG / 2)
    width_deg = 360 / math.ceil(360 * math.cos(math.radians(lat)) / _CELL_DEG)
    lon = (math.floor((position.lon + 180) % 360 / width_deg) + 0.5) * width_deg - 180
    # Rounded to 100 m, so that the error does not reveal the quality of the fix.
    sigma_m = round(math.hypot(position.sigma_m, CELL_SIGMA_M), -2)
    return PositionEstimate(lat=round(lat, 6), lon=round(lon, 6), sigma_m=sigma_m)
