"""The training pipeline: examples, mRMR, cross-validation, thresholds and export."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

import torch
from tqdm import tqdm

from jamedge.core.errors import InputError
from jamedge.core.version import __version__
from jamedge.detector.alarm import Thresholds
from jamedge_export.datasets.recordings import Recording
from jamedge_export.datasets.trace import Scorer
from jamedge_export.detector.calibration import UNCALIBRATED_THRESHOLDS, calibrate_thresholds
from jamedge_export.detector.cross_validation import fit_held_out_scorers, split_sources
from jamedge_export.detector.examples import Examples, build_examples
from jamedge_export.detector.fit import FittedNetwork, fit_network
from jamedge_export.detector.mrmr import select_features
from jamedge_export.detector.onnx_export import export_model

_PARITY_WINDOW_COUNT = 4000


@dataclass(frozen=True)
class TrainingConfig:
    """The training options. The field names are the keys of `recipe` in `model.json`."""

    seed: int = 0
    scenes: int = 2500
    steps: int = 3000
    folds: int = 3
    false_alarms_per_hour: float = 0.32


@dataclass(frozen=True)
class TrainingResult:
    examples: Examples
    fitted: FittedNetwork  # on all sources
    folds: list[list[str]]  # the sources that each fold holds out
    held_out_scorers: dict[str, Scorer]  # for each source, a network fitted without it
    thresholds: Thresholds
    false_alarms_per_hour: float | None  # on the held-out sources

    def get_scorer(self, source: str) -> Scorer:
        """Return the network that held out `source`, or else the one fitted on all sources."""
        return self.held_out_scorers.get(source, self.fitted)


def train_detector(recordings: Sequence[Recording], config: TrainingConfig) -> TrainingResult:
    """Fit a network for each fold and one on all sources, and calibrate the thresholds.

    Raises:
        InputError: The examples are all of one class.
    """
    torch.set_num_threads(1)  # the same seed then gives the same weights on any number of cores
    with tqdm(total=config.scenes, desc="injecting", unit="scene", disable=None) as progress:
        examples = build_examples(recordings, config.scenes, config.seed, progress.update)
    if examples.jammed.all() or not examples.jammed.any():
        raise InputError(f"{config.scenes} scenes give too few examples; increase --scenes")
    feature_indices = select_features(examples)
    folds = split_sources(recordings, config.folds)
    with tqdm(total=config.steps * (len(folds) + 1), desc="training", disable=None) as progress:

        def fit_scorer(subset: Examples) -> FittedNetwork:
            return fit_network(subset, feature_indices, config.steps, config.seed, progress.update)

        scorers, fitted = fit_held_out_scorers(examples, folds, fit_scorer), fit_scorer(examples)
    if not folds:
        return TrainingResult(examples, fitted, folds, {}, UNCALIBRATED_THRESHOLDS, None)
    thresholds, rate = calibrate_thresholds(recordings, scorers, config.false_alarms_per_hour)
    return TrainingResult(examples, fitted, folds, scorers, thresholds, rate)


def write_model(
    result: TrainingResult,
    recordings: Sequence[Recording],
    config: TrainingConfig,
    model_directory: Path,
) -> float:
    """Export the model. Return the largest difference between PyTorch, ONNX Runtime and numpy."""
    provenance = {
        "architecture": "A-DBiLSTM",
        "jamedge": __version__,
        "torch": torch.__version__,
        "recipe": asdict(config),
        "sources": sorted({recording.source for recording in recordings}),
        "windows": len(result.examples.jammed),
        "held_out_false_alarms_per_hour": result.false_alarms_per_hour,
    }
    windows = result.examples.windows
    test_windows = windows[:: max(1, len(windows) // _PARITY_WINDOW_COUNT)]
    return export_model(result.fitted, model_directory, result.thresholds, provenance, test_windows)
