"""Training scenes: a clean recording with injected jammers and obstructions."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from jamedge.core.bands import BANDS, L1
from jamedge.simulate import jammer
from jamedge.simulate.environment import (
    simulate_blockage_loss,
    simulate_open_sky,
    simulate_urban_loss,
)
from jamedge.simulate.inject import (
    ReceiverModel,
    attenuate_signals,
    compute_coupling_db,
    convert_i0_n0_to_drop_db,
    inject_jammer,
    sample_waveform,
)
from jamedge.simulate.noise import sample_log_uniform
from jamedge.simulate.recording_matrix import Floats, RecordingMatrix
from jamedge_export.datasets.recordings import MIN_SEGMENT_S
from jamedge_export.detector.augmentation import add_dropouts, add_restart, randomise_output_rate

UPPER_BANDS = ("L1", "G1", "B1")


class Scene(NamedTuple):
    matrix: RecordingMatrix
    true_drop_db: Floats  # [second, band]; the part of the C/N0 drop that a jammer causes


def simulate_clean_recording(rng: np.random.Generator, duration_s: int) -> RecordingMatrix:
    """Simulate a receiver whose multipath ranges from an RF simulator's to a phone's."""
    bands = ["L1", *rng.choice(BANDS[1:], rng.integers(0, 3), replace=False)]
    multipath_db, zenith_dbhz = sample_log_uniform(rng, 0.05, 3), rng.uniform(36, 52)
    matrix = simulate_open_sky(rng, duration_s, bands, multipath_db, zenith_dbhz)
    return replace(matrix, cn0_dbhz=matrix.cn0_dbhz.round()) if rng.random() < 0.5 else matrix


def split_at_restarts(matrix: RecordingMatrix) -> list[RecordingMatrix]:
    """Remove each restart and the acquisition after it, which in reverse resembles jamming."""
    signal_counts = np.isfinite(matrix.cn0_dbhz).sum(axis=1)
    epoch_rows = np.flatnonzero(matrix.has_epoch)
    gaps_s = np.diff(epoch_rows, prepend=-np.inf)
    follows_gap = gaps_s > max(20, 2 * np.median(gaps_s[1:]))
    restart_rows = epoch_rows[(signal_counts[epoch_rows] == 0) | follows_gap]
    is_acquired = signal_counts >= 0.7 * np.percentile(signal_counts[epoch_rows], 75)
    acquired_rows = np.r_[np.flatnonzero(is_acquired), len(matrix)]
    starts = acquired_rows[np.searchsorted(acquired_rows, restart_rows)]
    return [
        matrix.select_rows(np.arange(start, end))
        for start, end in zip(starts, [*restart_rows[1:], len(matrix)], strict=True)
        if end - start >= MIN_SEGMENT_S
    ]


def sample_indoor_loss(
    rng: np.random.Generator, matrix: RecordingMatrix, start_s: int, duration_s: int
) -> Floats:
    """Return the loss in dB, by [second, signal], under a roof that attenuates by 8 to 22 dB."""
    depth_db, min_factor = rng.uniform(8, 22), rng.uniform(0, 0.6)
    return simulate_blockage_loss(rng, matrix, start_s, duration_s, depth_db, min_factor, 4)


def generate_scene(
    rng: np.random.Generator, clean: RecordingMatrix, is_persistent: bool = False
) -> Scene:
    """Add a sequence of short events to `clean`, or with `is_persistent` one that never ends."""
    receiver, duration_s = ReceiverModel.sample_for_recording(rng, clean), len(clean)
    profile_db, loss_db = jammer.generate_off_period(duration_s), np.zeros_like(clean.cn0_dbhz)
    is_moving = _is_moving(clean)
    if rng.random() < (0.3 if is_moving else 0.1):
        is_moving = True
        loss_db += simulate_urban_loss(rng, clean, rng.uniform(7, 16))
    start_s = int(rng.integers(15, 130))
    if is_persistent and rng.random() < 0.6:
        loss_db += sample_indoor_loss(rng, clean, start_s, duration_s)
    elif is_persistent:
        profile_db[start_s:] = jammer.generate_wander(
            rng, duration_s - start_s, rng.uniform(4, 10), rng.uniform(10, 45)
        )
    while start_s < duration_s and not is_persistent:
        uniform_sample = rng.random()
        if uniform_sample < 0.04:
            event_s = int(rng.integers(2, 60))
            clean = add_restart(rng, clean, start_s, event_s)
        elif uniform_sample < (0.4 if is_moving else 0.15):
            event_s = int(sample_log_uniform(rng, 2, 120))
            loss_db += _sample_obstruction_loss(rng, clean, start_s, event_s, is_moving)
        else:
            event_profile_db = _sample_jammer_profile(rng)[: duration_s - start_s]
            event_s = len(event_profile_db)
            profile_db[start_s : start_s + event_s] = event_profile_db
        start_s += event_s + int(rng.integers(12, 70))
    if profile_db.max() > -np.inf and rng.random() < 0.15:
        # With dropouts, any deep fade removes every signal, so `loss_db` is not applied.
        return _inject_profile(rng, clean, profile_db, receiver, has_dropouts=True)
    obstructed = attenuate_signals(rng, clean, loss_db, receiver) if loss_db.any() else clean
    return _inject_profile(rng, obstructed, profile_db, receiver)


def generate_wake_up_scene(rng: np.random.Generator, clean: RecordingMatrix) -> Scene:
    """Remove 5 minutes of epochs, during which a jammer or an obstruction may begin."""
    receiver, duration_s = ReceiverModel.sample_for_recording(rng, clean), len(clean)
    sleep_start_s = int(rng.integers(40, 120))
    is_awake = abs(np.arange(duration_s) - sleep_start_s - 155) > 155
    clean = replace(clean, has_epoch=clean.has_epoch & is_awake)
    if rng.random() < 0.5:
        clean = add_restart(rng, clean, sleep_start_s + 305, int(rng.integers(20)))
    profile_db, onset_s = jammer.generate_off_period(duration_s), sleep_start_s + 99
    if rng.random() < (0.6 if _is_moving(clean) else 0.25):
        depth_db, min_factor = rng.uniform(4, 22), rng.uniform(-0.3, 0.6)
        loss_db = simulate_blockage_loss(rng, clean, onset_s, duration_s, depth_db, min_factor, 1)
        clean = attenuate_signals(rng, clean, loss_db, receiver)
    elif rng.random() < 0.85:
        profile_db[onset_s:] = jammer.generate_step(duration_s - onset_s, rng.uniform(5, 25))
    return _inject_profile(rng, clean, profile_db, receiver)


def _is_moving(matrix: RecordingMatrix) -> bool:
    """Return whether over 15% of the C/N0 changes in 10 s exceed 2.5 dB."""
    change_db = np.abs(matrix.cn0_dbhz[10:] - matrix.cn0_dbhz[:-10])
    return bool((change_db > 2.5).sum() > 0.15 * (change_db >= 0).sum())


def _sample_coupling_db(rng: np.random.Generator, matrix: RecordingMatrix) -> Floats:
    """Draw the jammed bands: L1, any one tracked band, `UPPER_BANDS` or all bands."""
    uniform_sample = rng.random()
    if uniform_sample < 0.35:
        return compute_coupling_db(["L1"], rng.uniform(-30, -5))
    if uniform_sample < 0.45:
        band = BANDS[rng.choice(np.unique(matrix.signal_bands))]
        return compute_coupling_db([band], rng.uniform(-30, -5))
    bands = UPPER_BANDS if uniform_sample < 0.65 else BANDS
    coupling = compute_coupling_db(bands) + rng.normal(0, 3, len(BANDS))
    coupling[L1] = 0.0
    return coupling


def _sample_jammer_profile(rng: np.random.Generator) -> Floats:
    depth_db = sample_log_uniform(rng, 2, 45) if rng.random() < 0.6 else rng.uniform(8, 45)
    uniform_sample = rng.random()
    if uniform_sample < 0.35:
        first_second_fraction = rng.choice([1.0, rng.uniform(0.2, 1)])
        duration_s = int(sample_log_uniform(rng, 3, 100))
        return jammer.generate_step(duration_s, depth_db, first_second_fraction)
    if uniform_sample < 0.5:
        duration_s = int(rng.integers(20, 70))
        on_s, off_s = int(rng.integers(2, 9)), int(rng.integers(3, 9))
        return jammer.generate_bursts(duration_s, depth_db, on_s, off_s)
    if uniform_sample < 0.57:
        db_per_s, depth_db = sample_log_uniform(rng, 0.03, 2), max(depth_db, 6)
        return jammer.generate_ramp(int(min(depth_db / db_per_s, 300)) + 30, depth_db, db_per_s)
    if uniform_sample < 0.95:
        passing_s, depth_db = sample_log_uniform(rng, 1.5, 12), rng.uniform(6, 40)
        duration_s = min(int(2 * passing_s * 10 ** ((depth_db + 8) / 27)), 200)
        return jammer.generate_drive_by(duration_s, depth_db, passing_s, rng.uniform(2.5, 4))
    duration_s = int(rng.integers(100, 400))
    return jammer.generate_wander(rng, duration_s, 4, rng.uniform(10, 45), rng.uniform(60, 600))


def _sample_obstruction_loss(
    rng: np.random.Generator,
    matrix: RecordingMatrix,
    start_s: int,
    duration_s: int,
    is_moving: bool,
) -> Floats:
    uniform_sample = rng.random()
    if is_moving and uniform_sample < 0.35:  # a bridge
        duration_s = int(rng.integers(2, 5))
        depth_db, min_factor, stagger_s = rng.uniform(8, 25), 0.7, 0.2
    elif is_moving and uniform_sample < 0.55:  # a tunnel
        depth_db, min_factor, stagger_s = 45, 0.7, rng.uniform(0.7, 2.5)
    else:  # trees, a wall or a roof
        depth_db, min_factor = rng.uniform(4, 22), rng.uniform(-0.7, 0.4)
        stagger_s = rng.uniform(0.8, 5)
    return simulate_blockage_loss(rng, matrix, start_s, duration_s, depth_db, min_factor, stagger_s)


def _inject_profile(
    rng: np.random.Generator,
    matrix: RecordingMatrix,
    profile_db: Floats,
    receiver: ReceiverModel,
    has_dropouts: bool = False,
) -> Scene:
    i0_n0_db = profile_db[:, None] + _sample_coupling_db(rng, matrix)
    jammed = inject_jammer(rng, matrix, i0_n0_db, sample_waveform(rng), receiver)
    if has_dropouts and np.isfinite(jammed.cn0_dbhz).any():
        jammed = add_dropouts(rng, jammed)
    return Scene(randomise_output_rate(rng, jammed), convert_i0_n0_to_drop_db(i0_n0_db))
