"""Labelled feature windows for training, from recordings and from scenes based on them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from jamedge.detector.features import FEATURES
from jamedge.detector.network import Array
from jamedge.simulate.recording_matrix import Floats, RecordingMatrix
from jamedge_export.datasets.recordings import Recording
from jamedge_export.datasets.trace import Trace
from jamedge_export.detector import scenes
from jamedge_export.detector.augmentation import randomise_capabilities
from jamedge_export.metrics import Mask

SIMULATED_SOURCE = "simulation"
_SCENE_S, _LONG_SCENE_S = 500, 2000
_MIN_JAMMED_DROP_DB, _MAX_CLEAN_DROP_DB = 1.8, 0.4  # a true drop between these is excluded
_ONSET_S, _ONSET_WEIGHT = 4, 3.0
_RECORDED_WEIGHT = 4.0  # of a recorded fade, relative to a simulated one
_DROP_INDEX, _ONSET_INDEX = FEATURES.index("drop"), FEATURES.index("onset")


@dataclass(frozen=True)
class Examples:
    """A training set. The first axis of each array is the example."""

    windows: Array
    jammed: Mask
    weights: Array
    sources: NDArray[np.str_]

    @classmethod
    def concatenate_parts(cls, parts: Sequence[Self]) -> Self:
        return cls(
            windows=np.concatenate([part.windows for part in parts]),
            jammed=np.concatenate([part.jammed for part in parts]),
            weights=np.concatenate([part.weights for part in parts]),
            sources=np.concatenate([part.sources for part in parts]),
        )

    def select_subset(self, selected_mask: Mask) -> "Examples":
        return Examples(
            windows=self.windows[selected_mask],
            jammed=self.jammed[selected_mask],
            weights=self.weights[selected_mask],
            sources=self.sources[selected_mask],
        )


def build_examples(
    recordings: Sequence[Recording], scene_count: int, seed: int, on_scene: Callable[[], object]
) -> Examples:
    """Label the recordings and `scene_count` scenes. `on_scene` is called after each scene."""
    rng = np.random.default_rng(seed)
    parts = [_label_recording(recording) for recording in recordings]
    segments = [
        (recording.source, segment)
        for recording in recordings
        for clean_segment in recording.extract_clean_segments()
        for segment in scenes.split_at_restarts(clean_segment)
    ]
    for source, segment in segments:  # a time-reversed fade is another negative example
        reverse = randomise_capabilities(rng, segment.select_rows(np.arange(len(segment))[::-1]))
        trace = Trace.from_epochs(reverse.to_epochs())
        parts.append(_create_examples(trace, np.zeros(len(trace.windows), bool), 1.0, source))
    probabilities = _compute_sampling_probabilities(segments)
    for scene_index in range(scene_count):
        slot = scene_index % 25  # the types of scene follow a fixed cycle
        duration_s = _LONG_SCENE_S if slot == 24 else _SCENE_S
        if not segments or rng.random() < 0.12:
            source, clean = SIMULATED_SOURCE, scenes.simulate_clean_recording(rng, duration_s)
        else:
            source, segment = segments[rng.choice(len(segments), p=probabilities)]
            clean = segment.loop_rows(duration_s, int(rng.integers(2 * len(segment))))
        clean = randomise_capabilities(rng, clean)
        if not np.isnan(clean.cn0_dbhz).all():
            if slot in (5, 15):
                scene = scenes.generate_wake_up_scene(rng, clean)
            else:
                scene = scenes.generate_scene(rng, clean, is_persistent=slot in (3, 10, 18, 24))
            parts.append(_label_scene(rng, scene, source))
        on_scene()
    return Examples.concatenate_parts(parts)


def _compute_sampling_probabilities(segments: Sequence[tuple[str, RecordingMatrix]]) -> Floats:
    """Weight each source by its duration to the power 0.3, so that long ones do not dominate."""
    sources = np.array([source for source, _ in segments])
    durations_s = np.array([len(segment) for _, segment in segments], float)
    source_durations_s = np.array([durations_s[sources == source].sum() for source in sources])
    weights = durations_s / source_durations_s**0.7
    probabilities: Floats = weights / weights.sum()
    return probabilities


def _label_recording(recording: Recording) -> Examples:
    """A label has no band, so it applies to the bands with at least half the largest drop."""
    trace, truth = recording.trace, recording.ground_truth
    drops = trace.windows[:, -1, _DROP_INDEX]
    in_jammed_second = truth.jammed[trace.sample_indices]
    largest_drops = trace.compute_max_per_second(drops)[trace.sample_indices]
    jammed = in_jammed_second & (drops >= largest_drops / 2)
    selected_mask = truth.scored[trace.sample_indices] & (jammed | ~in_jammed_second)
    examples = _create_examples(trace, jammed, _RECORDED_WEIGHT, recording.source)
    return examples.select_subset(selected_mask)


def _label_scene(rng: np.random.Generator, scene: scenes.Scene, source: str) -> Examples:
    trace = Trace.from_epochs(scene.matrix.to_epochs())
    seconds = trace.utc_s[trace.sample_indices].astype(int)
    drops_db = scene.true_drop_db[seconds, trace.band_indices]
    is_empty = trace.compute_status_mask("empty")[trace.sample_indices]
    # A simultaneous loss of all signals, with no drop before it, is the same as a restart.
    is_detectable = ~(is_empty & (trace.windows[:, -1, _ONSET_INDEX] < -1))
    # Positive examples within the receiver's C/N0 noise would only increase false alarms.
    noise_db = np.array([band.noise_db for sample in trace.samples for band in sample.candidates])
    is_detectable &= drops_db >= np.maximum(_MIN_JAMMED_DROP_DB, 3 * noise_db)
    # The few onset seconds determine detection. The later ones are redundant, so are subsampled.
    earlier_db = scene.true_drop_db[(seconds - _ONSET_S).clip(0), trace.band_indices]
    is_rising = drops_db - earlier_db > np.minimum(drops_db / 2, 3.0)
    clean_fraction = 0.4 if len(scene.matrix) > _SCENE_S else 1
    selected_mask = (drops_db < _MAX_CLEAN_DROP_DB) & (rng.random(len(drops_db)) < clean_fraction)
    selected_mask |= is_detectable & (is_rising | (rng.random(len(drops_db)) < 0.25))
    weights = np.where(is_rising & (earlier_db < _MAX_CLEAN_DROP_DB), _ONSET_WEIGHT, 1.0)
    examples = _create_examples(trace, drops_db >= _MIN_JAMMED_DROP_DB, weights, source)
    return examples.select_subset(selected_mask)


def _create_examples(trace: Trace, jammed: Mask, weights: float | Floats, source: str) -> Examples:
    return Examples(
        windows=trace.windows,
        jammed=jammed,
        weights=np.full(len(jammed), weights, np.float32),
        sources=np.full(len(jammed), source),
    )
