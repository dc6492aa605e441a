"""Fitting of one network to a training set."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import torch
from torch.nn.functional import binary_cross_entropy_with_logits

from jamedge.detector.network import Array
from jamedge_export.detector.adbilstm import ADBiLSTM
from jamedge_export.detector.examples import Examples

_BATCH_SIZE = 256
_MAX_LEARNING_RATE = 1e-2
_INPUT_NOISE_SIGMA = 0.15  # in scaled units. Without it, the network overfits individual fades


@dataclass(frozen=True)
class FittedNetwork:
    """A network with its feature selection and scaling. It is a `Scorer`."""

    network: ADBiLSTM
    feature_indices: list[int]  # in `FEATURES`
    mean: Array
    scale: Array

    def prepare_inputs(self, windows: Array) -> torch.Tensor:
        """Select and scale the network's features from windows of all `FEATURES`."""
        selected = windows.take(self.feature_indices, axis=2)
        return torch.from_numpy((np.arcsinh(selected) - self.mean) / self.scale)

    def __call__(self, windows: Array) -> Array:
        with torch.no_grad():
            probabilities: Array = self.network(self.prepare_inputs(windows)).sigmoid().numpy()
        return probabilities


def fit_network(
    examples: Examples,
    feature_indices: Sequence[int],
    step_count: int,
    seed: int,
    on_step: Callable[[], object],
) -> FittedNetwork:
    """Train on `step_count` batches, drawn by weight. `on_step` is called after each batch."""
    torch.manual_seed(seed)
    last_second = np.arcsinh(examples.windows[:, -1, list(feature_indices)])
    fitted = FittedNetwork(
        network=ADBiLSTM(len(feature_indices)),
        feature_indices=list(feature_indices),
        mean=last_second.mean(0),
        scale=last_second.std(0) + 1e-2,
    )
    inputs = fitted.prepare_inputs(examples.windows)
    targets, weights = torch.from_numpy(examples.jammed).float(), torch.from_numpy(examples.weights)
    example_indices = torch.multinomial(weights, step_count * _BATCH_SIZE, replacement=True)
    optimiser = torch.optim.AdamW(fitted.network.parameters(), weight_decay=0.05)
    schedule = torch.optim.lr_scheduler.OneCycleLR(
        optimiser, _MAX_LEARNING_RATE, total_steps=step_count
    )
    for batch in example_indices.view(step_count, _BATCH_SIZE):
        optimiser.zero_grad()
        windows = inputs[batch]
        noise = torch.randn_like(windows[:, :1]) + torch.randn_like(windows) / 2
        windows += _INPUT_NOISE_SIGMA * noise
        loss = binary_cross_entropy_with_logits(fitted.network(windows), targets[batch])
        torch.autograd.backward(loss)
        torch.nn.utils.clip_grad_norm_(fitted.network.parameters(), 1.0)
        optimiser.step()
        schedule.step()
        on_step()
    fitted.network.eval()
    return fitted
