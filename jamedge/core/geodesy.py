"""WGS 84 constants, and validation and parsing of positions."""

import math
import re

from jamedge.core.epoch import Position, is_on_earth
from jamedge.core.errors import InputError

SEMI_MAJOR_AXIS_M, SEMI_MINOR_AXIS_M = 6_378_137.0, 6_356_752.314245
METRES_PER_DEGREE = 111_195.0  # of a great circle on the mean sphere
MAX_POSITION_SIGMA_M = 100_000.0


def validate_fix(
    lat: float, lon: float, sigma_m: float | None = None, speed_mps: float | None = None
) -> Position | None:
    """Return a receiver's fix, or None if it is out of range or at 0, 0, which means "no fix"."""
    if not (is_on_earth(lat, lon) and (lat or lon)):
        return None
    return Position(
        lat,
        lon,
        sigma_m=sigma_m if sigma_m is not None and 0 < sigma_m < 1e7 else None,
        speed_mps=speed_mps if speed_mps is not None and 0 <= speed_mps < 1e4 else None,
    )


def convert_ecef_to_fix(
    x_m: float, y_m: float, z_m: float, sigma_m: float | None
) -> Position | None:
    """Convert ECEF coordinates by Bowring's formula, or return None far from the surface.

    Every RINEX header needs this. Importing pymap3d takes 30 ms and 5 MB, a tenth of a short
    scan, so it is the test oracle instead.
    """
    if not 6.3e6 < math.hypot(x_m, y_m, z_m) < 6.45e6:
        return None
    axis_distance_m = math.hypot(x_m, y_m)
    parametric_lat = math.atan2(z_m * SEMI_MAJOR_AXIS_M, axis_distance_m * SEMI_MINOR_AXIS_M)
    focal_distance_m2 = SEMI_MAJOR_AXIS_M**2 - SEMI_MINOR_AXIS_M**2
    lat = math.atan2(
        z_m + focal_distance_m2 / SEMI_MINOR_AXIS_M * math.sin(parametric_lat) ** 3,
        axis_distance_m - focal_distance_m2 / SEMI_MAJOR_AXIS_M * math.cos(parametric_lat) ** 3,
    )
    return validate_fix(math.degrees(lat), math.degrees(math.atan2(y_m, x_m)), sigma_m)


def parse_position(text: str) -> Position:
    """Parse a surveyed position: "60.17, 24.94", optionally followed by its error in metres.

    Raises:
        InputError: The message continues the name of the setting that held `text`.
    """
    try:
        lat, lon, *sigmas_m = map(float, re.split(r"\s*,\s*|\s+", text.strip()))
        has_valid_sigma = all(0 < sigma_m <= MAX_POSITION_SIGMA_M for sigma_m in sigmas_m)
        if len(sigmas_m) <= 1 and has_valid_sigma and is_on_earth(lat, lon):
            return Position(lat, lon, sigma_m=sigmas_m[0] if sigmas_m else None)
    except ValueError:
        pass
    raise InputError("must be latitude, longitude in decimal degrees, such as 60.17, 24.94")
