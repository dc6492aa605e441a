"""An unjammed receiver, and signal losses that are not caused by jamming."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from jamedge.core.epoch import PHASE_LOCKED, PRN_SHIFT, pack_signal_key
from jamedge.simulate.noise import sample_gauss_markov
from jamedge.simulate.recording_matrix import Floats, RecordingMatrix

# The system letter and RINEX attribute of the signals in each band.
_SIGNALS_BY_BAND = {
    "L1": ("GC", "EC"),
    "G1": ("RC",),
    "B1": ("CI",),
    "L5": ("GQ", "EQ"),
    "E5b": ("EQ",),
    "L2": ("GL",),
    "G2": ("RC",),
    "E6": ("EC",),
}
_SATELLITES_PER_SYSTEM = 22  # about 40% of them are above the horizon at a time
_ORBITAL_PERIOD_S = 43082.0


def simulate_open_sky(
    rng: np.random.Generator,
    duration_s: int,
    bands: Sequence[str] = ("L1", "G1"),
    multipath_db: float = 0.6,
    zenith_dbhz: float = 49.0,
) -> RecordingMatrix:
    """Simulate rising and setting satellites, with lower and noisier C/N0 near the horizon."""
    signal_types = [(band, *signal) for band in bands for signal in _SIGNALS_BY_BAND[band]]
    keys = np.array(
        [
            pack_signal_key(system, prn, band, code)
            for band, system, code in signal_types
            for prn in range(1, _SATELLITES_PER_SYSTEM + 1)
        ],
        np.int32,
    )
    spacing = np.arange(_SATELLITES_PER_SYSTEM) / _SATELLITES_PER_SYSTEM
    phases = {system: spacing + rng.uniform(0, 0.08, _SATELLITES_PER_SYSTEM) for system in "GREC"}
    initial_cycles = np.concatenate([phases[system] for _, system, _ in signal_types])
    cycles = initial_cycles + np.arange(duration_s)[:, None] / _ORBITAL_PERIOD_S
    elevation = (np.cos(2 * np.pi * cycles) - 0.3) / 0.7  # 0 at the horizon, 1 at the zenith
    cn0 = zenith_dbhz - 14 * (1 - elevation) ** 2 + rng.normal(0, 1, len(keys))
    cn0 += multipath_db * (1.7 - elevation) * sample_gauss_markov(rng, duration_s, len(keys), 20.0)
    cn0 += rng.normal(0, 0.25, cn0.shape)
    order = np.argsort(keys)
    matrix = RecordingMatrix.create_empty(keys[order], duration_s)
    matrix.cn0_dbhz[:] = np.where(elevation > 0, cn0, np.nan)[:, order].round(2)
    matrix.phase[:], matrix.has_epoch[:] = PHASE_LOCKED, True
    return matrix.select_signals(np.isfinite(matrix.cn0_dbhz).sum(axis=0) > 0)


def add_agc(
    rng: np.random.Generator, matrix: RecordingMatrix, noise_db: float = 0.3
) -> RecordingMatrix:
    """Give each band a constant gain with a random offset, plus white noise of `noise_db`."""
    gain_db = np.full_like(matrix.gain_db, np.nan)
    for band in np.unique(matrix.signal_bands):
        gain_db[:, band] = rng.uniform(20, 60) + rng.normal(0, noise_db, len(matrix))
    return replace(matrix, gain_db=gain_db)


def simulate_blockage_loss(
    rng: np.random.Generator,
    matrix: RecordingMatrix,
    start_s: int,
    duration_s: int,
    depth_db: float,
    min_factor: float,
    stagger_s: float,
) -> Floats:
    """Return the loss in dB, by [second, signal], under trees, a wall or a roof.

    The loss depends on the satellite's direction. All bands of a satellite therefore share it,
    it starts at a different time for each satellite, and it varies as the receiver moves.

    Args:
        rng: The random number generator.
        matrix: The recording, which gives the result's shape and its satellites.
        start_s: The mean start of the blockage, as a row index.
        duration_s: The mean duration of the blockage.
        depth_db: The nominal loss.
        min_factor: Each satellite loses from `min_factor` to 1.5 times `depth_db`. A satellite
            with a negative factor stays in view.
        stagger_s: The standard deviation of each satellite's start and end.
    """
    satellite_indices, satellite_count = _index_satellites(matrix)
    entry_s, exit_s = rng.normal(0, stagger_s, (2, satellite_count)) + np.array([[0], [duration_s]])
    elapsed_s = np.arange(len(matrix))[:, None] - start_s
    envelope = (np.minimum(elapsed_s - entry_s, exit_s - elapsed_s) / rng.uniform(1, 4)).clip(0, 1)
    factor = rng.uniform(min_factor, 1.5, satellite_count)
    variation = rng.uniform(0.1, 0.4) * sample_gauss_markov(
        rng, len(matrix), satellite_count, rng.uniform(2, 30)
    )
    loss_db: Floats = (depth_db * envelope * (factor + variation).clip(0))[:, satellite_indices]
    return loss_db


def simulate_urban_loss(
    rng: np.random.Generator, matrix: RecordingMatrix, depth_db: float
) -> Floats:
    """Return the loss in dB, by [second, signal], in streets that at times block all satellites."""
    satellite_indices, satellite_count = _index_satellites(matrix)

    def sample_process(column_count: int, correlation_time_s: float) -> Floats:
        return sample_gauss_markov(rng, len(matrix), column_count, correlation_time_s)

    time_scale_s = rng.uniform(2, 12)
    common = rng.uniform(0.6, 1.3) * sample_process(1, 4 * time_scale_s) + rng.uniform(-0.5, 0.7)
    shadowing = common + rng.normal(0, 0.6, satellite_count)
    shadowing += 0.7 * sample_process(satellite_count, time_scale_s)
    is_moving = sample_process(1, 60.0) > -0.7  # the shadowing is constant during a stop
    blocked = shadowing[np.cumsum(is_moving) - is_moving[0, 0]].clip(0, 1.6)
    fading_db = 2.5 * sample_process(satellite_count, 1.5) * blocked.clip(max=1)
    fading_db *= 0.3 + 0.7 * is_moving
    loss_db: Floats = (depth_db * blocked + fading_db)[:, satellite_indices]
    return loss_db


def _index_satellites(matrix: RecordingMatrix) -> tuple[NDArray[np.intp], int]:
    """Return each signal's index among the distinct satellites, and the satellite count."""
    satellites, indices = np.unique(matrix.keys >> PRN_SHIFT & 0x7FF, return_inverse=True)
    return indices, len(satellites)
