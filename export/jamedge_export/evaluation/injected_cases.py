"""Test cases injected into each clean source, for conditions that the real recordings lack."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from jamedge.core.bands import BANDS
from jamedge.simulate import jammer
from jamedge.simulate.inject import (
    ReceiverModel,
    attenuate_signals,
    compute_coupling_db,
    convert_i0_n0_to_drop_db,
    inject_jammer,
    sample_waveform,
)
from jamedge.simulate.recording_matrix import Floats, RecordingMatrix
from jamedge_export.datasets.recordings import Recording
from jamedge_export.datasets.trace import Trace
from jamedge_export.detector.scenes import UPPER_BANDS, sample_indoor_loss
from jamedge_export.metrics import Mask

DEPTHS_DB = (3, 5, 7, 10, 15, 20, 30)
# The period and the active time in seconds, by the kind of case.
_DUTY_CYCLES = {"5 s": (5, 1), "30 s": (30, 1), "10 s in 60 s": (60, 10)}
_LEAD_IN_S, _DUTY_CYCLED_LEAD_IN_S = 150, 600  # the clean time before the jammer
_DENIAL_DEPTH_DB = 45.0
_JAMMED_BAND_SETS = (("L1",), UPPER_BANDS, BANDS)


@dataclass(frozen=True)
class InjectedCase:
    source: str
    kind: str
    depth_db: float
    trace: Trace
    jammed: Mask  # the seconds of `trace` with a true L1 drop of 1 dB or more


def generate_injected_cases(
    recordings: Sequence[Recording], seed: int = 0
) -> Iterator[InjectedCase]:
    """Yield cases without AGC, each with a random waveform, set of bands and receiver model."""
    rng = np.random.default_rng(seed)
    for source, segments in _group_segments_by_source(recordings).items():
        for kind, depth_db, profile_db in _generate_profiles(rng):
            segment = _sample_segment(rng, segments)
            lead_in_s = _DUTY_CYCLED_LEAD_IN_S if kind in _DUTY_CYCLES else _LEAD_IN_S
            if kind == "wander":  # the peak takes every signal below the lock threshold
                max_drop_db = float(np.nanpercentile(segment.cn0_dbhz, 99)) - 8
                profile_db = jammer.generate_wander(rng, len(profile_db), 5, max_drop_db)
            lead_in_db = jammer.generate_off_period(lead_in_s + int(rng.integers(60)))
            i0_n0_db = np.r_[lead_in_db, profile_db]
            period_s, active_s = _DUTY_CYCLES.get(kind, (1, 1))
            matrix = _inject_profile(rng, segment, i0_n0_db).apply_duty_cycle(period_s, active_s)
            trace = Trace.from_epochs(matrix.to_epochs())
            jammed = convert_i0_n0_to_drop_db(i0_n0_db)[trace.utc_s.astype(int)] >= 1
            yield InjectedCase(source, kind, depth_db, trace, jammed)


def generate_indoor_cases(
    recordings: Sequence[Recording], seed: int = 0
) -> Iterator[tuple[str, Trace]]:
    """Yield each source three times, with a trace of 20 minutes under a roof and no jammer."""
    rng = np.random.default_rng(seed)
    for source, segments in [*_group_segments_by_source(recordings).items()] * 3:
        segment = _sample_segment(rng, segments)
        matrix = _inject_profile(rng, segment, jammer.generate_off_period(_LEAD_IN_S + 1200))
        loss_db = sample_indoor_loss(rng, matrix, _LEAD_IN_S, 9999)
        receiver = ReceiverModel.sample_for_recording(rng, matrix)
        indoors = attenuate_signals(rng, matrix, loss_db, receiver)
        yield source, Trace.from_epochs(indoors.to_epochs())


def _group_segments_by_source(recordings: Sequence[Recording]) -> dict[str, list[RecordingMatrix]]:
    by_source: dict[str, list[RecordingMatrix]] = {}
    for recording in recordings:
        for segment in recording.extract_clean_segments():
            by_source.setdefault(recording.source, []).append(segment)
    return by_source


def _sample_segment(rng: np.random.Generator, segments: list[RecordingMatrix]) -> RecordingMatrix:
    durations_s = np.array([len(segment) for segment in segments])
    return segments[rng.choice(len(segments), p=durations_s / durations_s.sum())]


def _generate_profiles(rng: np.random.Generator) -> Iterator[tuple[str, float, Floats]]:
    """Yield the kind, depth and profile of each case. That of "wander" gives only the duration."""
    yield "wander", _DENIAL_DEPTH_DB, jammer.generate_off_period(3600)
    for depth_db in DEPTHS_DB:
        yield "step", depth_db, jammer.generate_step(30, depth_db)
        for _ in range(2):  # 20 to 100 m from a car at 10 m/s
            yield "drive-by", depth_db, jammer.generate_drive_by(160, depth_db, rng.uniform(2, 10))
        yield "ramp 0.2 dB/s", depth_db, jammer.generate_ramp(5 * depth_db + 30, depth_db, 0.2)
    for depth_db in (5, 10, 20):
        yield "ramp 0.02 dB/s", depth_db, jammer.generate_ramp(50 * depth_db + 30, depth_db, 0.02)
    for kind in _DUTY_CYCLES:
        for depth_db in (10, 20):
            yield kind, depth_db, jammer.generate_step(150, depth_db)


def _inject_profile(
    rng: np.random.Generator, segment: RecordingMatrix, profile_db: Floats
) -> RecordingMatrix:
    """Loop `segment` to the length of `profile_db`, and inject that jammer."""
    cycle = segment
    if segment.has_epoch.mean() > 0.6:  # a 1 Hz receiver, whose gaps are removed
        cycle = segment.select_rows(np.flatnonzero(segment.has_epoch))
    clean = cycle.loop_rows(len(profile_db), int(rng.integers(2 * len(cycle)))).remove_agc()
    receiver = replace(ReceiverModel.sample_for_recording(rng, segment), omits_empty_epochs=False)
    bands = _JAMMED_BAND_SETS[rng.integers(len(_JAMMED_BAND_SETS))]
    i0_n0_db = profile_db[:, None] + compute_coupling_db(bands, leakage_db=-15)
    return inject_jammer(rng, clean, i0_n0_db, sample_waveform(rng), receiver)
