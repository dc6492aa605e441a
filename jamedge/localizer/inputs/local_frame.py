"""A local plane in metres, and conversion to and from the coordinates of the input."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from jamedge.core.geodesy import SEMI_MAJOR_AXIS_M
from jamedge.localizer.array_types import Floats
from jamedge.localizer.inputs.columns import ReportColumns

# WGS 84's published value. Deriving it from the rounded semi-minor axis changes the 12th digit.
_ECCENTRICITY_SQUARED = 6.69437999014e-3


@dataclass(frozen=True)
class LocalFrame:
    """Metres east and north of `origin`, which is (lon, lat) if `geographic` and else (x_m, y_m).

    Degrees use a stereographic projection, which is continuous at the date line and the poles,
    scaled to the ellipsoid at the origin.
    """

    geographic: bool
    origin: tuple[float, float]

    @classmethod
    def from_columns(cls, columns: ReportColumns) -> Self:
        """Centre the frame on the detection nearest to their median, or on any report if none."""
        detected = columns.detected
        rows = np.flatnonzero(detected) if detected.any() else np.arange(len(columns))
        points = columns.position[rows[:: len(rows) // 2000 + 1]]
        centre = points[np.abs(points - np.median(points, axis=0)).sum(axis=1).argmin()]
        return cls(columns.geographic, (float(centre[0]), float(centre[1])))

    def to_metres(self, position: Floats) -> Floats:
        if not self.geographic:
            return np.subtract(position, self.origin, order="F")  # callers read one axis at a time
        local = self._compute_enu_axes() @ _compute_unit_vectors(position)
        xy_m: Floats = (local[:2] / (1 + 1e-15 + local[2])).T * (2 * self._compute_radii_m())
        return xy_m

    def from_metres(self, xy_m: Floats) -> Floats:
        if not self.geographic:
            return np.asarray(xy_m + self.origin)
        plane = xy_m / self._compute_radii_m()
        up = 1 - (plane**2).sum(axis=-1, keepdims=True) / 4
        directions = np.concatenate([plane, up], axis=-1) @ self._compute_enu_axes()
        x, y, z = np.moveaxis(directions, -1, 0)
        radians = np.stack([np.arctan2(y, x), np.arctan2(z, np.hypot(x, y))], axis=-1)
        return np.asarray(np.degrees(radians))

    def _compute_enu_axes(self) -> Floats:
        lon, lat = self.origin
        return _compute_unit_vectors(np.array([[lon + 90, 0], [lon, lat + 90], [lon, lat]])).T

    def _compute_radii_m(self) -> Floats:
        """Return the ellipsoid's prime vertical and meridional radii of curvature."""
        w2 = 1 - _ECCENTRICITY_SQUARED * math.sin(math.radians(self.origin[1])) ** 2
        prime_vertical_m = SEMI_MAJOR_AXIS_M / math.sqrt(w2)
        return np.array([prime_vertical_m, prime_vertical_m * (1 - _ECCENTRICITY_SQUARED) / w2])


def _compute_unit_vectors(lon_lat: Floats) -> Floats:
    """Return Earth-centred unit vectors, with a column for each point."""
    lon, lat = map(np.radians, lon_lat.T)
    cos_lat = np.cos(lat)
    return np.array([cos_lat * np.cos(lon), cos_lat * np.sin(lon), np.sin(lat)])


def compute_distances(points: Floats, targets: Floats) -> Floats:
    """Return the planar distances between `points` and `targets`, with broadcasting."""
    # One expression, so that numpy reuses its temporary arrays.
    distance: Floats = (
        (points[..., 0] - targets[..., 0]) ** 2 + (points[..., 1] - targets[..., 1]) ** 2
    ) ** 0.5
    return distance
