"""Random changes to a recording that imitate other receivers."""

from dataclasses import replace

import numpy as np

from jamedge.core.epoch import PHASE_UNKNOWN
from jamedge.simulate.environment import add_agc
from jamedge.simulate.inject import repeat_stale_values
from jamedge.simulate.noise import sample_gauss_markov, sample_log_uniform
from jamedge.simulate.recording_matrix import RecordingMatrix

# The period and the active time in seconds. A repeated entry is more probable.
_DUTY_CYCLES = [(2, 1), (5, 1), (5, 1), (15, 1), (30, 1), (30, 1), (60, 10)]


def randomise_capabilities(rng: np.random.Generator, matrix: RecordingMatrix) -> RecordingMatrix:
    """Draw which bands and systems are tracked, and whether there is carrier phase and AGC."""
    bands = np.unique(matrix.signal_bands)
    extra_bands = rng.permutation(bands[bands > 0])[: rng.choice([0, 1, 2, 2])]
    selected_mask = np.isin(matrix.signal_bands, [bands[0], *extra_bands])
    if rng.random() < 0.15:
        selected_mask &= matrix.signal_systems == matrix.signal_systems[0]
    matrix = matrix.select_signals(selected_mask).remove_agc()
    if rng.random() < 0.4:
        matrix = replace(matrix, phase=np.full_like(matrix.phase, PHASE_UNKNOWN))
    if rng.random() < 0.15:
        matrix = add_agc(rng, matrix, sample_log_uniform(rng, 0.1, 1.5))
    return matrix


def add_dropouts(rng: np.random.Generator, matrix: RecordingMatrix) -> RecordingMatrix:
    """Imitate a phone that intermittently omits a weak signal instead of reporting its C/N0."""
    lock_dbhz = np.nanpercentile(matrix.cn0_dbhz, 95) - rng.uniform(4, 14)
    threshold_noise_db = rng.uniform(2, 6) * sample_gauss_markov(
        rng, len(matrix), len(matrix.keys), rng.uniform(0.3, 3)
    )
    cn0 = matrix.cn0_dbhz + rng.normal(0, rng.uniform(0, 1.5), threshold_noise_db.shape)
    is_lost = ~(cn0 + threshold_noise_db > lock_dbhz)
    offset_db = max(lock_dbhz - rng.uniform(18, 30), 0)
    cn0 = np.where(is_lost, np.nan, (cn0 - offset_db).clip(5).round())
    stale_s = int(rng.choice([0, 0, 10, 20]))
    return replace(matrix, cn0_dbhz=repeat_stale_values(cn0, is_lost, stale_s))


def randomise_output_rate(rng: np.random.Generator, matrix: RecordingMatrix) -> RecordingMatrix:
    """With probability 0.1, imitate a receiver with a low output rate or a duty cycle."""
    if rng.random() < 0.9:
        return matrix
    period_s, active_s = _DUTY_CYCLES[rng.integers(len(_DUTY_CYCLES))]
    return matrix.apply_duty_cycle(period_s, active_s)


def add_restart(
    rng: np.random.Generator, matrix: RecordingMatrix, start_s: int, duration_s: int
) -> RecordingMatrix:
    """Remove all signals at `start_s`. Each returns after `duration_s` plus a random delay."""
    elapsed_s = np.arange(len(matrix))[:, None] - start_s
    is_lost = (elapsed_s >= 0) & (elapsed_s < duration_s + rng.exponential(10, len(matrix.keys)))
    return replace(matrix, cn0_dbhz=np.where(is_lost, np.nan, matrix.cn0_dbhz))
