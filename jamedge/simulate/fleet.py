"""Ten simulated receivers and a jammer at an airfield, with the output bytes of each receiver."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from jamedge.core.epoch import Position
from jamedge.simulate.encode import encode_epochs
from jamedge.simulate.recording_matrix import Floats
from jamedge.simulate.scene import simulate_receiver

DURATION_S = 240
JAMMER_ON_SECONDS = range(45, 215)

_ORIGIN = Position(56.30, 9.62)  # open country; the airfield is fictional
_I0_N0_AT_100_M_DB = 38.0  # about 10 mW
_PATH_LOSS_EXPONENT = 2.7  # near the ground
_SHADOWING_SIGMA_DB = 2.0
_SHADOWING_CORRELATION_M = 150.0
_SHADOWING_WAVE_COUNT = 32
_ANTENNA_GAIN_SIGMA_DB = 1.0
_FIX_SIGMA_M = 2.0

_STATIONS = {  # format, and metres east and north of `_ORIGIN`
    "tower": ("ubx", (-60, 310)),
    "hangar": ("nmea", (520, 400)),
    "runway-09": ("ubx", (-1050, -40)),
    "runway-27": ("ubx", (1080, 60)),
    "fuel-depot": ("nmea", (-560, 470)),
    "south-gate": ("rinex", (130, -560)),
    "east-fence": ("nmea", (760, -420)),
    "village": ("rinex", (-1400, 780)),
}
_PERIMETER_M = [(-1000, -330), (-250, -410), (300, -390), (950, -250), (1350, 150), (900, 560)]
_TAXIWAY_M = [(-480, 330), (-250, 170), (330, 160), (700, 130), (800, -130), (1000, -100)]
_VEHICLES = {  # format, speed in m/s, and waypoints
    "patrol-car": ("gnsslogger", 13, _PERIMETER_M),
    "fuel-truck": ("ubx", 7, _TAXIWAY_M),
}


class SimulatedReceiver(NamedTuple):
    name: str
    format: str
    surveyed_position: Position | None  # None for a vehicle
    output: list[bytes]  # one item per second


@dataclass(frozen=True)
class Airfield:
    """The scenario. `seed` sets the jammer position, shadowing, antenna gains and satellites."""

    seed: int = 0

    @property
    def jammer_position(self) -> Position:
        """The true position of the jammer."""
        return _convert_to_positions(self._sample_jammer_xy_m()[None])[0]

    def simulate_receivers(self, start_s: int) -> list[SimulatedReceiver]:
        """Return `DURATION_S` seconds of each receiver's output, from Unix time `start_s`."""
        fleet: list[SimulatedReceiver] = []
        for name, (format, xy_m) in _STATIONS.items():
            path_m = np.tile(np.array(xy_m, float), (DURATION_S, 1))
            output = self._simulate_output(len(fleet), format, path_m, 0, start_s)
            position = _convert_to_positions(path_m[:1])[0]
            fleet.append(SimulatedReceiver(name, format, position, output))
        for name, (format, speed_mps, waypoints_m) in _VEHICLES.items():
            path_m = _interpolate_route(np.array(waypoints_m, float), speed_mps)
            output = self._simulate_output(len(fleet), format, path_m, speed_mps, start_s)
            fleet.append(SimulatedReceiver(name, format, None, output))
        return fleet

    def _sample_jammer_xy_m(self) -> Floats:
        return np.random.default_rng([self.seed, 1]).uniform((-400, -250), (500, 50))

    def _simulate_output(
        self, receiver_index: int, format: str, path_m: Floats, speed_mps: float, start_s: int
    ) -> list[bytes]:
        rng = np.random.default_rng([self.seed, 2, receiver_index])
        range_m = np.maximum(np.linalg.norm(path_m - self._sample_jammer_xy_m(), axis=1), 5.0)
        i0_n0_db = _I0_N0_AT_100_M_DB - 10 * _PATH_LOSS_EXPONENT * np.log10(range_m / 100)
        i0_n0_db += self._sample_shadowing_db(path_m) + rng.normal(0, _ANTENNA_GAIN_SIGMA_DB)
        fixes = _convert_to_positions(path_m + rng.normal(0, _FIX_SIGMA_M, path_m.shape))
        epochs = simulate_receiver(
            np.where(np.isin(np.arange(DURATION_S), JAMMER_ON_SECONDS), i0_n0_db, -np.inf),
            seed=int(rng.integers(2**31)),
            start=start_s,
            positions=[fix._replace(sigma_m=_FIX_SIGMA_M, speed_mps=speed_mps) for fix in fixes],
            agc=format == "ubx",
        )
        return list(encode_epochs(epochs, format))

    def _sample_shadowing_db(self, path_m: Floats) -> Floats:
        """Evaluate a sum of random plane waves, which is the same field for all receivers."""
        rng = np.random.default_rng([self.seed, 3])
        wave_vectors = rng.normal(0, 1 / _SHADOWING_CORRELATION_M, (2, _SHADOWING_WAVE_COUNT))
        phases = rng.uniform(0, 2 * np.pi, _SHADOWING_WAVE_COUNT)
        field: Floats = np.cos(path_m @ wave_vectors + phases).sum(axis=1)
        return field * (_SHADOWING_SIGMA_DB * math.sqrt(2 / _SHADOWING_WAVE_COUNT))


def _interpolate_route(waypoints_m: Floats, speed_mps: float) -> Floats:
    leg_lengths_m = np.linalg.norm(np.diff(waypoints_m, axis=0), axis=1)
    cumulative_m = np.concatenate([[0], np.cumsum(leg_lengths_m)])
    travelled_m = speed_mps * np.arange(DURATION_S)
    return np.stack([np.interp(travelled_m, cumulative_m, axis) for axis in waypoints_m.T], axis=1)


def _convert_to_positions(path_m: Floats) -> list[Position]:
    from pymap3d import enu2geodetic

    east_m, north_m = path_m.T
    lats, lons, _ = enu2geodetic(east_m, north_m, 0.0, _ORIGIN.lat, _ORIGIN.lon, 0.0)
    return [Position(lat, lon) for lat, lon in np.column_stack([lats, lons]).tolist()]
