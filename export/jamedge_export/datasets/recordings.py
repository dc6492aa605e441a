"""Recordings with their labels, sources and scenes."""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import numpy as np

from jamedge.core.epoch import Epoch
from jamedge.core.errors import InputError
from jamedge.simulate.recording_matrix import RecordingMatrix
from jamedge.sources.stations import group_stations
from jamedge_export.datasets.labels import (
    LABEL_KINDS,
    Label,
    compute_label_mask,
    pop_file_labels,
    read_labels,
)
from jamedge_export.datasets.manifest import read_scenes
from jamedge_export.datasets.toulouse import read_toulouse
from jamedge_export.datasets.trace import Trace
from jamedge_export.metrics import DetectionCounts, Mask, find_runs

MIN_SEGMENT_S = 25
_IGNORED_SUFFIXES = {".csv", ".md", ".png", ".jpg", ".xlsx", ".pdf", ".pos"}
_RECOVERY_S = 20  # a receiver's output is affected for this long after jamming ends


class GroundTruth(NamedTuple):
    """One value for each second of a recording's trace."""

    jammed: Mask
    scored: Mask


@dataclass
class Recording:
    """The epochs of one file, with its metadata."""

    name: str
    source: str  # the recordings of one source are never on both sides of a split
    epochs: list[Epoch]
    labels: list[Label] = field(default_factory=list)
    scene: str = "unknown"
    path: Path | None = None

    @cached_property
    def trace(self) -> Trace:
        return Trace.from_epochs(self.epochs)

    @cached_property
    def ground_truth(self) -> GroundTruth:
        """Unjammed `silent` seconds are not scored: they would lower the false alarm rate."""
        utc_s = self.trace.utc_s
        jammed = compute_label_mask(self.labels, utc_s, "jammed")
        uncertain = compute_label_mask(self.labels, utc_s, "unknown", "jammer_on")
        silent = self.trace.compute_status_mask("silent")
        return GroundTruth(jammed, scored=jammed | ~(silent | uncertain))

    def count_detections(self, predicted: Mask) -> DetectionCounts:
        """Compare `predicted`, which has one value per second of `trace`, with the labels."""
        truth = self.ground_truth
        return DetectionCounts.from_predictions(predicted, truth.jammed, truth.scored)

    def extract_clean_segments(self) -> list[RecordingMatrix]:
        """Return the segments that are free of jamming, into which a jammer can be injected."""
        padded = [
            label._replace(start_s=label.start_s - 1, end_s=label.end_s + _RECOVERY_S)
            for label in self.labels
        ]
        utc_s = np.array([epoch.time for epoch in self.epochs], np.float64)
        excluded_kinds = set(LABEL_KINDS) - {"clean", "obstruction", "cable_off"}
        spans = find_runs(~compute_label_mask(padded, utc_s, *excluded_kinds))
        segments = (RecordingMatrix.from_epochs(self.epochs[start:end]) for start, end in spans)
        return [matrix for matrix in segments if len(matrix) >= MIN_SEGMENT_S and len(matrix.keys)]


def load_recordings(paths: Sequence[Path], labels_path: Path | None = None) -> list[Recording]:
    """Read files and directories. Each subdirectory is a source, and so is each file outside one.

    Without `labels_path`, each directory's `labels.csv` is used. Unlabelled seconds are clean.

    Raises:
        InputError: A path does not exist, a labelled or explicitly given file cannot be decoded,
            the labels are invalid, or no recording was found.
    """
    recordings = []
    unused_labels = read_labels(labels_path) if labels_path else {}
    for root in paths:
        if not root.exists():
            raise InputError(f"{root}: no such file or directory")
        if labels_path is None and (root / "labels.csv").is_file():
            unused_labels |= read_labels(root / "labels.csv")
        scenes = read_scenes(root / "MANIFEST.csv")
        for path, name in _list_files(root):
            labels = pop_file_labels(unused_labels, path)
            try:
                epochs = read_epochs(path)
            except InputError as error:
                if path == root or labels:
                    raise
                print(f"skipped {error}", file=sys.stderr)
                continue
            scene = scenes.get(name, "unknown")
            recordings.append(Recording(name, name.split("/")[0], epochs, labels, scene, path))
            _validate_label_overlap(recordings[-1])
    if paths and not recordings:
        raise InputError(f"no recording found in {', '.join(map(str, paths))}")
    if unused_labels:
        print(f"labels for files that were not given: {', '.join(unused_labels)}", file=sys.stderr)
    return recordings


def read_epochs(path: Path) -> list[Epoch]:
    """Decode a recording in any supported format, or a Toulouse MATLAB file."""
    if path.suffix == ".mat":
        return read_toulouse(path)
    stations = group_stations([path])
    return [epoch for station in stations for block in station.read_blocks() for epoch in block]


def _list_files(root: Path) -> Iterator[tuple[Path, str]]:
    """Yield each candidate recording's path, and its name relative to `root`."""
    if not root.is_dir():
        yield root, root.name
    for path in sorted(root.rglob("*")):
        if path.is_file() and path.suffix.lower() not in _IGNORED_SUFFIXES:
            yield path, path.relative_to(root).as_posix()


def _validate_label_overlap(recording: Recording) -> None:
    labels = recording.labels
    if labels and not compute_label_mask(labels, recording.trace.utc_s, *LABEL_KINDS).any():
        raise InputError(f"no label overlaps the epochs of {recording.name}; are the times in UTC?")
