"""Gradient descent for the localizer's networks."""

from collections.abc import Callable, Iterable

import torch
from torch import Tensor
from tqdm import tqdm

DEFAULT_LEARNING_RATE = 4e-3


def optimize_parameters(
    parameters: Iterable[Tensor],
    compute_loss: Callable[[float], Tensor],
    step_count: int,
    max_learning_rate: float = DEFAULT_LEARNING_RATE,
) -> None:
    """Use Muon for hidden layers and Adam for the rest. `compute_loss` receives progress, 0-1."""
    all_parameters = list(parameters)
    hidden_weights = [p for p in all_parameters if p.ndim == 2 and min(p.shape) > 16]
    momenta = [torch.zeros_like(p) for p in hidden_weights]
    adam = torch.optim.Adam(
        [p for p in all_parameters if not any(p is q for q in hidden_weights)], fused=True
    )
    torch.set_flush_denormal(True)
    for step in tqdm(range(step_count), "training", disable=None):
        learning_rate = max_learning_rate * min((step + 1) / 100, 1, 1.25 * (1 - step / step_count))
        for parameter in all_parameters:
            parameter.grad = None
        torch.autograd.backward(compute_loss(step / step_count))
        torch.nn.utils.clip_grad_norm_(all_parameters, 2.0, foreach=True)
        adam.param_groups[0]["lr"] = learning_rate
        adam.step()
        for weight, momentum in zip(hidden_weights, momenta, strict=True):
            _apply_muon_step(weight, momentum, learning_rate)
    torch.set_flush_denormal(False)


@torch.no_grad()
def _apply_muon_step(weight: Tensor, momentum: Tensor, learning_rate: float) -> None:
    """Muon (Jordan et al., 2024). PyTorch's version uses bfloat16, which is slow on most CPUs."""
    assert weight.grad is not None
    update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.05), 0.95)
    is_tall = weight.shape[0] > weight.shape[1]
    update = (update.T if is_tall else update) / (update.norm() + 1e-7)
    for _ in range(5):  # Newton-Schulz steps towards the nearest orthogonal matrix
        gram = update @ update.T
        update = 3.4445 * update + (2.0315 * gram @ gram - 4.7750 * gram) @ update
    weight.mul_(1 - 0.02 * learning_rate)
    weight.sub_(
        update.T if is_tall else update, alpha=0.2 * learning_rate * max(weight.shape) ** 0.5
    )
