"""Extrapolation and interpolation of a device's position while its receiver has no fix."""

import math
from typing import NamedTuple

from jamedge.core.epoch import Position
from jamedge.core.geodesy import MAX_POSITION_SIGMA_M, METRES_PER_DEGREE

FIX_SIGMA_M = 5.0  # for a fix that states none
HOST_SIGMA_M = 50.0  # likewise for the host's position, usually from Wi-Fi or cells

_STILL_RADIUS_M = 30.0  # a parked receiver's fixes wander within this
_STILL_SPEED_MPS = 1.0
_PARKED_AFTER_S = 300  # longer than a traffic light or a bus stop
_PARKED_DRIFT_M = 0.5  # times the root of the seconds without a fix: 30 m in an hour
_MIN_MOVING_SPEED_MPS = 2.0  # assumed for a device that moved recently
_HEADING_S = 30.0  # traffic keeps its speed and heading for about this long
_ACCELERATION_MPS2 = 1.0  # typical of road traffic, bends included


class PositionEstimate(NamedTuple):
    """A position with its one-sigma error."""

    lat: float
    lon: float
    sigma_m: float


def compute_local_distance_m(
    a: Position | PositionEstimate, b: Position | PositionEstimate
) -> float:
    """Return the ground distance between two nearby points, in the local tangent plane."""
    offset = _compute_offset_deg(a, b)
    return math.hypot(offset.imag, offset.real * math.cos(math.radians(a.lat))) * METRES_PER_DEGREE


def _compute_offset_deg(a: Position | PositionEstimate, b: Position | PositionEstimate) -> complex:
    """Return the longitude difference, with the latitude difference as the imaginary part."""
    return complex(_wrap_longitude(b.lon - a.lon), b.lat - a.lat)


def _wrap_longitude(lon: float) -> float:
    return (lon + 180) % 360 - 180


class PositionTracker:
    """The last position from one source, and how the device has been moving."""

    def __init__(self, default_sigma_m: float) -> None:
        self.fix: Position | None = None
        self.fix_s = 0
        self._default_sigma_m = default_sigma_m
        self._sample: tuple[Position, int] | None = None
        self._anchor: Position | None = None
        self._speed_mps = 0.0
        self._velocity: complex | None = (
            None  # in degrees a second, as `_compute_offset_deg` gives them
        )
        self._moved_s = -math.inf

    def update_motion(self) -> None:
        """Update speed and velocity from `fix`. One call every few seconds is sufficient."""
        fix = self.fix
        if fix is None or (self._sample and self._sample[1] == self.fix_s):
            return
        if self._sample:
            last, interval_s = self._sample[0], self.fix_s - self._sample[1]
            self._speed_mps = compute_local_distance_m(last, fix) / interval_s
            self._velocity = (
                _compute_offset_deg(last, fix) / interval_s
                if 0 < interval_s < _HEADING_S / 2
                else None
            )
        if fix.speed_mps is not None:  # the receiver's own is better
            self._speed_mps = fix.speed_mps
        self._sample = fix, self.fix_s
        self._anchor = self._anchor or fix
        radius_m = max(_STILL_RADIUS_M, 3 * self._get_sigma_m(fix))
        if (fix.speed_mps or 0) > _STILL_SPEED_MPS or compute_local_distance_m(
            self._anchor, fix
        ) > radius_m:
            self._anchor, self._moved_s = fix, self.fix_s

    @property
    def is_moving(self) -> bool:
        return self.fix_s - self._moved_s < _PARKED_AFTER_S

    def estimate_position(self, now_s: int) -> PositionEstimate | None:
        """Return the last fix, with an error that grows with its age."""
        if self.fix is None:
            return None
        age_s = abs(now_s - self.fix_s)
        if self.is_moving:
            drift_m = max(self._speed_mps, _MIN_MOVING_SPEED_MPS) * age_s
        else:
            drift_m = _PARKED_DRIFT_M * math.sqrt(age_s)
        sigma_m = min(math.hypot(self._get_sigma_m(self.fix), drift_m), MAX_POSITION_SIGMA_M)
        return PositionEstimate(self.fix.lat, self.fix.lon, sigma_m)

    def interpolate_position(self, time_s: int, fix: Position, fix_s: int) -> PositionEstimate:
        """Return the position at `time_s`, given that the next fix is `fix`."""
        after_s = fix_s - time_s
        if self.fix is None:
            speed_mps = _MIN_MOVING_SPEED_MPS if fix.speed_mps is None else fix.speed_mps
            drift_m = max(speed_mps * after_s, _PARKED_DRIFT_M * math.sqrt(after_s))
            return PositionEstimate(fix.lat, fix.lon, math.hypot(self._get_sigma_m(fix), drift_m))
        before_s = time_s - self.fix_s
        fraction = before_s / (before_s + after_s)
        speed_mps = compute_local_distance_m(self.fix, fix) / (before_s + after_s)
        if self.is_moving:
            speed_mps = max(speed_mps, self._speed_mps, fix.speed_mps or 0)
        # The deviation from a straight line peaks in the middle, and is limited by both
        # speed and acceleration.
        deviation_m = min(speed_mps * fraction / 2, _ACCELERATION_MPS2 * before_s / 2) * after_s
        endpoint_sigma_m = (1 - fraction) * self._get_sigma_m(
            self.fix
        ) + fraction * self._get_sigma_m(fix)
        total_offset = _compute_offset_deg(self.fix, fix)
        offset = fraction * total_offset
        if self.is_moving and self._velocity is not None:  # start along the last velocity
            extrapolation_s = _HEADING_S * (1 - math.exp(-before_s / _HEADING_S)) * (1 - fraction)
            offset += (self._velocity - total_offset / (before_s + after_s)) * extrapolation_s
        return PositionEstimate(
            min(max(self.fix.lat + offset.imag, -90), 90),
            _wrap_longitude(self.fix.lon + offset.real),
            min(math.hypot(endpoint_sigma_m, deviation_m), MAX_POSITION_SIGMA_M),
        )

    def _get_sigma_m(self, fix: Position) -> float:
        return fix.sigma_m if fix.sigma_m and fix.sigma_m > 0 else self._default_sigma_m
