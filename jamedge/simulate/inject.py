"""Injection of a jammer into a clean recording: each signal's loss, and the receiver's response."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from jamedge.core.bands import BAND_INDEX, BANDS, CENTRE_MHZ
from jamedge.core.epoch import PHASE_LOCKED, PHASE_LOST, SYSTEMS
from jamedge.simulate.noise import apply_low_pass, sample_gauss_markov
from jamedge.simulate.recording_matrix import Floats, RecordingMatrix

Waveform = Literal["cw", "chirp", "wideband", "pulsed"]
WAVEFORMS: tuple[Waveform, ...] = ("cw", "chirp", "wideband", "pulsed")

# The scatter of I0/N0 over satellites. CW has most effect on a spectral line of the code.
_SCATTER_DB = {"cw": 1.8, "chirp": 0.5, "wideband": 0.2, "pulsed": 0.5}
# Total power in the front end relative to the density at the carrier. CW adds little power.
_FRONT_END_POWER_RATIO = {"cw": 0.15, "chirp": 0.7, "wideband": 1.0, "pulsed": 0.5}
_LEAKAGE_RANGE_MHZ = 45.0  # a strong jammer also affects the bands within this offset


@dataclass(frozen=True)
class ReceiverModel:
    """A receiver's response to weak signals. The defaults are close to ideal."""

    lock_dbhz: float = 16.0  # the threshold for loss of lock
    phase_lock_dbhz: float = 27.0  # the threshold for loss of carrier phase
    reacquire_s: float = 2.0  # the mean reacquisition delay
    lag_s: float = 0.0  # the time constant of the C/N0 estimate
    overshoot: float = 0.0  # the AGC's transient after a step, as a fraction of the step
    false_track_probability: float = 0.0  # per second, of 10 to 22 dB-Hz for a lost signal
    omits_empty_epochs: bool = False  # no epoch is output while no signal is tracked
    stale_s: int = 0  # how long a lost signal's last C/N0 is repeated
    max_channel_delay_s: float = 0.0  # 0 to 1; each channel follows a change with a random delay
    resolution_db: float = 0.01

    @classmethod
    def sample_for_recording(cls, rng: np.random.Generator, matrix: RecordingMatrix) -> Self:
        """Return a random model that is consistent with the C/N0 values in `matrix`."""
        cn0 = matrix.cn0_dbhz[~np.isnan(matrix.cn0_dbhz)]
        weakest_dbhz = float(np.percentile(cn0, 0.5))
        return cls(
            lock_dbhz=min(weakest_dbhz, rng.uniform(10, 27)) + rng.uniform(0, 2),
            phase_lock_dbhz=rng.uniform(22, 30),
            reacquire_s=rng.uniform(0.5, 6),
            lag_s=rng.choice([0, 0, 0.5, 1.5]),
            overshoot=rng.choice([0, 0, 0.15, 0.3]),
            false_track_probability=rng.choice([0, 0, 0.05, 0.2]),
            stale_s=int(rng.choice([0, 0, 0, 0, 3, 30])),
            max_channel_delay_s=rng.uniform(0, 0.4),
            omits_empty_epochs=rng.random() < 0.3,
            resolution_db=1.0 if (cn0 == cn0.round()).all() else 0.01,
        )


def convert_i0_n0_to_drop_db(i0_n0_db: Floats) -> Floats:
    """Return the C/N0 drop that interference of `i0_n0_db` causes."""
    return 10 * np.log10(1 + 10 ** (i0_n0_db / 10))


def compute_coupling_db(bands: Sequence[str], leakage_db: float = -np.inf) -> Floats:
    """Return a jammer's relative level in each band: 0 in `bands`, `leakage_db` next to them."""
    coupling = np.full(len(BANDS), -np.inf)
    for index, centre_mhz in enumerate(CENTRE_MHZ.values()):
        if any(abs(centre_mhz - CENTRE_MHZ[band]) < _LEAKAGE_RANGE_MHZ for band in bands):
            coupling[index] = leakage_db
    coupling[[BAND_INDEX[band] for band in bands]] = 0.0
    return coupling


def sample_waveform(rng: np.random.Generator) -> Waveform:
    """Return one of `WAVEFORMS`, with equal probabilities."""
    return WAVEFORMS[rng.integers(len(WAVEFORMS))]


def inject_jammer(
    rng: np.random.Generator,
    matrix: RecordingMatrix,
    i0_n0_db: Floats,
    waveform: Waveform = "wideband",
    receiver: ReceiverModel = ReceiverModel(),
) -> RecordingMatrix:
    """Return `matrix` under jamming. `i0_n0_db` is [second, band], and -inf for no jamming."""
    duration_s, signal_count = matrix.cn0_dbhz.shape
    if waveform == "pulsed":  # the pulses beat against the receiver's averaging
        i0_n0_db = i0_n0_db + rng.normal(0, 1.0, (duration_s, 1))
    scatter = sample_gauss_markov(rng, duration_s, signal_count, 15.0)
    scatter = 0.7 * (scatter + rng.normal(0, 1, signal_count))
    scatter += 0.7 * rng.normal(0, 1, len(SYSTEMS))[matrix.signal_systems]
    scatter_db = _SCATTER_DB[waveform] * rng.uniform(0.5, 1.5) * scatter
    loss_db = convert_i0_n0_to_drop_db(i0_n0_db[:, matrix.signal_bands] + scatter_db)
    overshoot_db = receiver.overshoot * (loss_db - apply_low_pass(loss_db, rng.uniform(2, 8)))
    jammed = attenuate_signals(rng, matrix, loss_db + overshoot_db.clip(-7, 6), receiver)
    j_n_db = i0_n0_db + 10 * np.log10(_FRONT_END_POWER_RATIO[waveform])
    gain_drop_db = convert_i0_n0_to_drop_db(j_n_db) * rng.uniform(0.5, 1)
    return replace(jammed, gain_db=(matrix.gain_db - gain_drop_db.clip(max=35)).round(2))


def attenuate_signals(
    rng: np.random.Generator, matrix: RecordingMatrix, loss_db: Floats, receiver: ReceiverModel
) -> RecordingMatrix:
    """Return the output of `receiver` under `loss_db`, by [second, signal], of any cause."""
    lagged_db = apply_low_pass(loss_db, receiver.lag_s)
    delay_s = receiver.max_channel_delay_s * rng.random(lagged_db.shape)
    lagged_db = lagged_db - delay_s * np.diff(lagged_db, axis=0, prepend=lagged_db[:1])
    cn0 = matrix.cn0_dbhz - lagged_db
    # The C/N0 estimate of a weaker signal has a larger variance.
    noise = rng.normal(0, 1, cn0.shape)
    cn0 += noise * (lagged_db / 10).clip(0, 1) * ((38 - cn0) / 15).clip(0.2, 1.2)
    is_affected = loss_db > 1.0
    margin_db = matrix.cn0_dbhz - loss_db - receiver.lock_dbhz + rng.normal(0, 1, cn0.shape)
    is_lost = _extend_until_reacquisition(rng, is_affected & (margin_db < 0), receiver.reacquire_s)
    is_false = is_lost & is_affected & (rng.random(cn0.shape) < receiver.false_track_probability)
    cn0 = np.where(is_false, rng.uniform(10, 22, cn0.shape), np.where(is_lost, np.nan, cn0))
    cn0 = repeat_stale_values(cn0, is_lost, receiver.stale_s)
    cn0 = (cn0.clip(1, 63) / receiver.resolution_db).round() * receiver.resolution_db
    is_phase_lost = is_affected & (cn0 < receiver.phase_lock_dbhz) & (matrix.phase == PHASE_LOCKED)
    has_epoch = matrix.has_epoch
    if receiver.omits_empty_epochs:
        has_epoch = has_epoch & ~(np.isnan(cn0).all(axis=1) & is_lost.any(axis=1))
    phase = np.where(is_phase_lost, np.int8(PHASE_LOST), matrix.phase)
    return replace(matrix, cn0_dbhz=cn0, phase=phase, has_epoch=has_epoch)


def repeat_stale_values(cn0_dbhz: Floats, is_lost: NDArray[np.bool_], stale_s: int) -> Floats:
    """Repeat each lost signal's last C/N0 for `stale_s` seconds."""
    if not stale_s:
        return cn0_dbhz
    last_rows = _find_last_true_rows(~is_lost)
    is_stale = is_lost & (np.arange(len(is_lost))[:, None] - last_rows <= stale_s)
    return np.where(is_stale, np.take_along_axis(cn0_dbhz, last_rows.clip(0), axis=0), cn0_dbhz)


def _extend_until_reacquisition(
    rng: np.random.Generator, is_lost: NDArray[np.bool_], reacquire_s: float
) -> NDArray[np.bool_]:
    """Extend each signal's losses of lock by a random delay with mean `reacquire_s`."""
    elapsed_s = np.arange(len(is_lost))[:, None] - _find_last_true_rows(is_lost)
    extended: NDArray[np.bool_] = elapsed_s <= rng.exponential(reacquire_s, is_lost.shape[1])
    return extended


def _find_last_true_rows(mask: NDArray[np.bool_]) -> NDArray[np.intp]:
    """Return for each cell the last row, up to its own, at which its column of `mask` is True."""
    return np.maximum.accumulate(np.where(mask, np.arange(len(mask))[:, None], -(10**6)), axis=0)
