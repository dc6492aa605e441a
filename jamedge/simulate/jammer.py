"""Jammer power profiles: I0/N0 in dB for each second, and -inf while the jammer is off.

Each profile's power is specified as the C/N0 drop that it causes.
"""

import numpy as np

from jamedge.simulate.noise import sample_gauss_markov
from jamedge.simulate.recording_matrix import Floats


def generate_off_period(duration_s: int) -> Floats:
    """Return a profile with no interference."""
    return np.full(duration_s, -np.inf)


def generate_step(duration_s: int, drop_db: float, first_second_fraction: float = 1.0) -> Floats:
    """Return a constant profile. `first_second_fraction` < 1 models an onset within a second."""
    drops_db = np.full(duration_s, float(drop_db))
    drops_db[0] *= first_second_fraction
    return _convert_drops_to_i0_n0_db(drops_db)


def generate_bursts(duration_s: int, drop_db: float, on_s: int, off_s: int) -> Floats:
    """Return a profile that is on for `on_s` and off for `off_s`, repeatedly."""
    is_on = np.arange(duration_s) % (on_s + off_s) < on_s
    return _convert_drops_to_i0_n0_db(np.where(is_on, float(drop_db), 0.0))


def generate_ramp(duration_s: int, drop_db: float, db_per_s: float) -> Floats:
    """Return a profile that rises to `drop_db` and is then constant."""
    return _convert_drops_to_i0_n0_db(np.minimum(np.arange(1, duration_s + 1) * db_per_s, drop_db))


def generate_drive_by(
    duration_s: int, drop_db: float, passing_s: float, path_loss_exponent: float = 2.7
) -> Floats:
    """Return a profile that peaks at its midpoint. `passing_s` is closest distance over speed."""
    along_track = (np.arange(duration_s) - duration_s // 2) / passing_s
    peak_db = _convert_drops_to_i0_n0_db(np.array([drop_db]))
    return peak_db - 5 * path_loss_exponent * np.log10(1 + along_track**2)


def generate_wander(
    rng: np.random.Generator,
    duration_s: int,
    min_drop_db: float,
    max_drop_db: float,
    period_s: float = 600.0,
) -> Floats:
    """Return a sinusoid between two drops, with a random initial phase and a varying frequency."""
    relative_frequency = np.exp(0.7 * sample_gauss_markov(rng, duration_s, 1, period_s / 4)[:, 0])
    cycles = np.cumsum(relative_frequency) / period_s + rng.random()
    fraction = (1 + np.sin(2 * np.pi * cycles)) / 2
    return _convert_drops_to_i0_n0_db(min_drop_db + (max_drop_db - min_drop_db) * fraction)


def _convert_drops_to_i0_n0_db(drops_db: Floats) -> Floats:
    """The array form of `core.power.convert_drop_to_i0_n0_db`, which also maps 0 dB to -inf."""
    with np.errstate(divide="ignore"):
        return 10 * np.log10(10 ** (drops_db / 10) - 1)
