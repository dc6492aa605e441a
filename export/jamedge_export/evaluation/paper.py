"""The detector paper's experiment, with its settings, on the two Ultrahack recordings.

The paper's feature table and layer sizes are not published, so this uses jamedge's 18 features
and 16 hidden units.
"""

import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import georinex
import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.decomposition import PCA
from sklearn.metrics import accuracy_score, f1_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.neural_network import MLPClassifier
from torch import Tensor, nn
from tqdm import tqdm

from jamedge.core.errors import InputError
from jamedge.detector.features import unpack_windows
from jamedge.detector.network import Array
from jamedge.detector.resampler import EpochResampler
from jamedge.formats.dataset import from_xarray
from jamedge_export.datasets.labels import compute_label_mask, pop_file_labels, read_labels
from jamedge_export.detector.adbilstm import HIDDEN_SIZE, ADBiLSTM
from jamedge_export.detector.mrmr import SELECTED_FEATURE_COUNT, select_columns_by_mrmr
from jamedge_export.evaluation.tables import format_table
from jamedge_export.metrics import Mask

ULTRAHACK_FILES = ("static.obs", "kinematic.rnx")
_SYSTEM_LETTERS = {"GPS": "G", "Galileo": "E"}
_LEARNING_RATE, _BATCH_SIZE, _TRAINING_FRACTION = 1e-4, 128, 0.75
_RECURRENT_MODELS = ("LSTM", "BiLSTM", "A-BiLSTM", "A-DBiLSTM")
_TRIALS = [  # the model and the feature set
    *((model, feature_set) for feature_set in ("all 18", "MI") for model in _RECURRENT_MODELS),
    *product(["A-DBiLSTM"], ["PCA", "PCC"]),
    *product(["MLP", "kNN"], ["MI", "PCA", "PCC"]),
]


class Samples(NamedTuple):
    windows: Array
    jammed: Mask
    relative_time: NDArray[np.float64]  # from 0 to 1 within the sample's recording


class _SingleLayerNetwork(nn.Module):
    """The paper's LSTM, BiLSTM and A-BiLSTM."""

    def __init__(self, feature_count: int, *, bidirectional: bool, has_attention: bool) -> None:
        super().__init__()
        self.lstm = nn.LSTM(
            feature_count, HIDDEN_SIZE, batch_first=True, bidirectional=bidirectional
        )
        # Only its `apply_attention` is used.
        self.attention = ADBiLSTM(feature_count) if has_attention else None
        self.out = nn.Linear(HIDDEN_SIZE * (1 + bidirectional), 1)

    def forward(self, windows: Tensor) -> Tensor:
        hidden, (final_state, _) = self.lstm(windows)
        if self.attention:
            pooled = self.attention.apply_attention(hidden).mean(1)
        else:
            pooled = torch.cat([*final_state], 1)
        logits: Tensor = self.out(pooled)
        return logits[:, 0]


_NETWORK_FACTORIES: dict[str, Callable[[int], nn.Module]] = {
    "LSTM": partial(_SingleLayerNetwork, bidirectional=False, has_attention=False),
    "BiLSTM": partial(_SingleLayerNetwork, bidirectional=True, has_attention=False),
    "A-BiLSTM": partial(_SingleLayerNetwork, bidirectional=True, has_attention=True),
    "A-DBiLSTM": ADBiLSTM,
}


def run_experiment(
    directory: Path, labels_path: Path, pass_count: int, seed: int
) -> list[dict[str, Any]]:
    """Return one result for each system, split, model and feature set.

    Raises:
        InputError: One of `ULTRAHACK_FILES` is not in `directory`, or has no labels.
    """
    torch.set_num_threads(1)
    results = []
    with tqdm(total=4 * len(_TRIALS), desc="training", unit="model", disable=None) as progress:
        for system, samples in _read_samples(directory, labels_path):
            order = np.random.default_rng(seed).permutation(len(samples.jammed))
            training_masks = {
                "random": order / len(order) < _TRAINING_FRACTION,
                "by time": samples.relative_time < _TRAINING_FRACTION,
            }
            for (split, mask), (model, feature_set) in product(training_masks.items(), _TRIALS):
                trial = {"system": system, "split": split, "model": model, "features": feature_set}
                scores = _run_trial(samples, mask, model, feature_set, pass_count, seed)
                results.append(trial | scores)
                progress.update()
    return results


def format_experiment(results: list[dict[str, Any]]) -> str:
    """Return the text output of `jamedge evaluate --paper`."""
    titles = list(dict.fromkeys(f"{result['system']}, {result['split']}" for result in results))
    rows, training_s = [], {}
    for trial in _TRIALS:
        matching = [result for result in results if (result["model"], result["features"]) == trial]
        training_s[trial] = sum(result["training_s"] for result in matching) / len(matching)
        cells = [f"{result['accuracy']:.2%} / {result['f1']:.3f}" for result in matching]
        rows.append([*trial, *cells, f"{training_s[trial]:.1f}"])
    saved_fraction = 1 - training_s["A-DBiLSTM", "MI"] / training_s["A-DBiLSTM", "all 18"]
    return (
        f"Accuracy / F1\n\n{format_table(['model', 'features', *titles, 'training s'], rows)}\n\n"
        f"The paper's A-DBiLSTM with MI: GPS 97.73% / 0.974, Galileo 97.47% / 0.971.\n"
        f"Training time that MI saves the A-DBiLSTM: {saved_fraction:.0%} (the paper: 19%)."
    )


def _read_samples(directory: Path, labels_path: Path) -> Iterator[tuple[str, Samples]]:
    """Yield each system's windows. As in the paper, a second with no epoch has no window."""
    labels = read_labels(labels_path)
    parts: dict[str, list[Samples]] = {system: [] for system in _SYSTEM_LETTERS}
    for path in (directory / name for name in ULTRAHACK_FILES):
        if not (file_labels := pop_file_labels(labels, path)) or not path.is_file():
            raise InputError(f"the experiment needs {path} and its labels in {labels_path}")
        with warnings.catch_warnings(action="ignore"):  # georinex triggers xarray's FutureWarning
            dataset = georinex.load(path, use=set(_SYSTEM_LETTERS.values()))
        for system, letter in _SYSTEM_LETTERS.items():
            resampler, windows, utc_s = EpochResampler(), [], []
            for epoch in from_xarray(dataset.sel(sv=dataset.sv.str.startswith(letter))):
                for sample in resampler.push(epoch):
                    if sample.status in ("tracking", "empty") and resampler.extractor.ready_bands:
                        windows.append(b"".join(resampler.extractor.ready_bands[0].window))
                        utc_s.append(sample.utc_s)
            jammed = compute_label_mask(file_labels, np.array(utc_s, float), "jammed")
            relative_time = np.linspace(0, 1, len(utc_s))
            parts[system].append(Samples(unpack_windows(windows), jammed, relative_time))
    for system, samples in parts.items():
        yield system, Samples(*map(np.concatenate, zip(*samples, strict=True)))


def _run_trial(
    samples: Samples, training_mask: Mask, model: str, feature_set: str, pass_count: int, seed: int
) -> dict[str, float]:
    inputs = _prepare_inputs(samples, training_mask, feature_set)
    targets, expected = samples.jammed[training_mask], samples.jammed[~training_mask]
    start_s = time.process_time()
    if model in _NETWORK_FACTORIES:
        torch.manual_seed(seed)
        network = _NETWORK_FACTORIES[model](inputs.shape[2])
        training_inputs = torch.from_numpy(inputs[training_mask])
        _fit_network(network, training_inputs, torch.tensor(targets), pass_count)
        predicted = network(torch.from_numpy(inputs[~training_mask])).detach().numpy() > 0
    else:
        flattened = inputs.reshape(len(inputs), -1)
        mlp = MLPClassifier(
            batch_size=_BATCH_SIZE,
            learning_rate_init=_LEARNING_RATE,
            max_iter=pass_count,
            random_state=seed,
        )
        classifier = mlp if model == "MLP" else KNeighborsClassifier()
        with warnings.catch_warnings(action="ignore"):  # stopping after `pass_count` is intended
            classifier.fit(flattened[training_mask], targets)
            predicted = classifier.predict(flattened[~training_mask])
    return {
        "accuracy": float(accuracy_score(expected, predicted)),
        "f1": float(f1_score(expected, predicted)),
        "training_s": time.process_time() - start_s,
    }


def _prepare_inputs(samples: Samples, training_mask: Mask, feature_set: str) -> Array:
    """Standardise and select the features, using only the statistics of the training samples."""
    windows, jammed = np.arcsinh(samples.windows), samples.jammed[training_mask]
    last_second = windows[training_mask, -1]
    windows = (windows - last_second.mean(axis=0)) / (last_second.std(axis=0) + np.float32(1e-3))
    last_second = windows[training_mask, -1]
    if feature_set == "MI":
        feature_indices = select_columns_by_mrmr(last_second, jammed, SELECTED_FEATURE_COUNT)
        windows = windows.take(feature_indices, axis=2)
    elif feature_set == "PCC":  # the columns are standardised, so this ranks by Pearson's r
        ranking = np.argsort(-abs((jammed - jammed.mean()) @ last_second))
        windows = windows.take(ranking[:SELECTED_FEATURE_COUNT], axis=2)
    elif feature_set == "PCA":
        pca = PCA(SELECTED_FEATURE_COUNT, svd_solver="full").fit(last_second)
        windows = windows @ pca.components_.T
    return np.asarray(windows, np.float32)


def _fit_network(network: nn.Module, inputs: Tensor, jammed: Tensor, pass_count: int) -> None:
    optimiser = torch.optim.Adam(network.parameters(), _LEARNING_RATE)
    for _ in range(pass_count):
        for batch in torch.split(torch.randperm(len(inputs)), _BATCH_SIZE):
            optimiser.zero_grad()
            error = network(inputs[batch]).sigmoid() - jammed[batch].float()
            error.square().mean().backward()
            optimiser.step()
