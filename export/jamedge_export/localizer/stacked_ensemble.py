"""An ensemble as one network, with its members on the batch axis.

Per-operation overhead is half of a small graph's run time, and this halves the operation count.
"""

from copy import deepcopy

import torch
from torch import Tensor, nn

from jamedge_export.localizer.network import Ensemble


class _StackedLinear(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.weight, self.bias = nn.Parameter(weight.mT.contiguous()), nn.Parameter(bias[:, None])

    def forward(self, values: Tensor) -> Tensor:
        if values.ndim == 2:
            return self.forward(values[:, None])[:, 0]
        return values @ self.weight + self.bias


class _StackedLayerNorm(nn.Module):
    def __init__(self, weight: Tensor, bias: Tensor) -> None:
        super().__init__()
        self.width = weight.shape[1]
        self.weight, self.bias = nn.Parameter(weight[:, None]), nn.Parameter(bias[:, None])

    def forward(self, values: Tensor) -> Tensor:
        return nn.functional.layer_norm(values, (self.width,)) * self.weight + self.bias


class StackedEnsemble(nn.Module):
    """Equivalent to `ensemble`, for a batch of one scene."""

    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__()
        self.member_count, self.locator = len(ensemble), deepcopy(ensemble[0])
        for name, layer in ensemble[0].named_modules():
            if stacked_type := {nn.Linear: _StackedLinear, nn.LayerNorm: _StackedLayerNorm}.get(
                type(layer)
            ):
                weight, bias = (
                    torch.stack(
                        [member.get_parameter(f"{name}.{parameter}") for member in ensemble]
                    )
                    for parameter in ("weight", "bias")
                )
                self.locator.set_submodule(name, stacked_type(weight, bias))

    def forward(self, tokens: Tensor) -> Tensor:
        mixtures: Tensor = self.locator(torch.cat([tokens] * self.member_count))
        return mixtures.flatten(0, 1)[None]
