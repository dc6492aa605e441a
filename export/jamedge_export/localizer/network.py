"""The default estimator's network.

It refines a position estimate in several rounds. In each, a token receives its geometry relative
to the estimate, several attention pools over all tokens, and the alignment of its bearing with
those pools. The new estimate is an attention-weighted mean. Directions enter only through dot
products, so the network is equivariant to rotation and reflection without having to learn that.

The layers' attribute names are keys in the stored .npz files.
"""

import math

import torch
from torch import Tensor, nn

from jamedge.localizer.estimators.neural_features import FEATURE_COUNT
from jamedge.localizer.estimators.numpy_network import (
    COMPONENT_COUNT,
    DISTANCE_PENALTIES,
    LOG_SIGMA_OFFSETS,
    ROUND_COUNT,
)

_WIDTH = 40
_POOL_COUNT = 4
_VECTOR_COUNT = 3


def _create_mlp(input_size: int, hidden_size: int, output_size: int) -> nn.Module:
    return nn.Sequential(
        nn.Linear(input_size, hidden_size), nn.ReLU(), nn.Linear(hidden_size, output_size)
    )


def _encode_geometry(offset: Tensor, level: Tensor) -> tuple[Tensor, Tensor]:
    """Return each token's rotation-invariant features, and vectors (batch, vector, token, 2).

    The vectors are its bearing, its offset, and its axis, which is equal at both ends of a street.
    """
    east, north = offset[..., :1], offset[..., 1:]
    range2 = east * east + north * north
    loss = torch.log(range2 + 0.01) / math.log(10)  # free space, in units of 10 dB
    kernels = [2 / (1 + sharpness * range2) for sharpness in (1, 4, 16)]
    axis = torch.cat([east * east - north * north, 2 * east * north], -1) / (range2 + 0.05)
    vectors = [offset * torch.rsqrt(range2 + 0.05), 2 * offset * torch.rsqrt(range2 + 4), axis]
    return torch.cat([loss, 2 * level + loss, *kernels], -1), torch.stack(vectors, 1)


class NeighbourAttention(nn.Module):
    """Attention biased to nearby observations, which reveal walls, position errors and outliers."""

    def __init__(self) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(_WIDTH)
        self.attend = nn.Linear(_WIDTH, 3 * 32)
        self.mix = nn.Linear(32, _WIDTH)

    def forward(self, state: Tensor, xy: Tensor, padding_bias: Tensor) -> Tensor:
        east, north = (axis[:, None, None] - axis[:, None, :, None] for axis in xy.unbind(-1))
        log_distance2 = torch.log(east * east + north * north + 0.04)
        bias = (
            padding_bias[:, None] - log_distance2 * torch.tensor(DISTANCE_PENALTIES)[:, None, None]
        )
        projections = self.attend(self.norm(state)).unflatten(-1, (3, len(DISTANCE_PENALTIES), -1))
        query, key, value = projections.permute(2, 0, 3, 1, 4).unbind()
        attended = nn.functional.scaled_dot_product_attention(query, key, value, bias)
        update: Tensor = self.mix(attended.transpose(1, 2).flatten(2))
        return update


class RefinementRound(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.place = nn.Linear(5, _WIDTH)  # geometry embedding
        self.norm = nn.LayerNorm(_WIDTH)
        self.pool = nn.Linear(_WIDTH, _POOL_COUNT)
        # Modulation: a gain and a shift for the hidden layer.
        self.confer = _create_mlp(
            _POOL_COUNT * _WIDTH + _VECTOR_COUNT * _POOL_COUNT**2, _WIDTH, 4 * _WIDTH
        )
        self.up = nn.Linear(_WIDTH + _VECTOR_COUNT * _POOL_COUNT, 2 * _WIDTH)
        self.down = nn.Linear(2 * _WIDTH, _WIDTH)
        self.vote = nn.Linear(_WIDTH, 2)  # attention logit and step for the next estimate

    def forward(self, state: Tensor, vectors: Tensor, padding_bias: Tensor) -> Tensor:
        normalized = self.norm(state)
        weights = torch.softmax(2 * self.pool(normalized).transpose(-1, -2) + padding_bias, -1)
        pooled = 2 * weights[:, None] @ vectors
        context = torch.cat(
            [(weights @ normalized).flatten(1), (pooled @ pooled.transpose(-1, -2)).flatten(1)], 1
        )
        gain, shift = self.confer(context)[:, None].chunk(2, -1)
        alignments = (vectors @ pooled.transpose(-1, -2)).transpose(1, 2).flatten(2)
        hidden = torch.addcmul(shift, self.up(torch.cat([normalized, alignments], -1)), 1 + gain)
        update: Tensor = self.down(hidden.relu())
        return update


class Locator(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.embed = _create_mlp(FEATURE_COUNT - 2, _WIDTH, _WIDTH)
        self.rounds = nn.ModuleList(RefinementRound() for _ in range(ROUND_COUNT))
        self.neighbours = NeighbourAttention()
        self.norm = nn.LayerNorm(_WIDTH)
        self.choose = nn.Linear(_WIDTH, 3 * COMPONENT_COUNT)  # attention logit, step, elongation
        self.shape = _create_mlp(2 * _WIDTH, 2 * _WIDTH, 2)  # component logit and log sigma

    def predict_with_estimates(self, tokens: Tensor) -> tuple[Tensor, Tensor]:
        """Return the mixture, and the position estimate after each round."""
        xy = tokens[..., :2]
        level = tokens[..., 2:3]
        padding_bias = (tokens[:, None, :, 3] - 1) * 1e4
        state = self.embed(tokens[..., 2:])
        estimate, estimates = torch.zeros_like(xy[:, :1]), []
        for i, layer in enumerate(self.rounds):
            assert isinstance(layer, RefinementRound)
            invariants, vectors = _encode_geometry(xy - estimate.detach(), level)
            state = state + layer.place(invariants)
            if i == 1:
                state = state + self.neighbours(state, xy, padding_bias)
            state = state + layer(state, vectors, padding_bias)
            attention_logits, step = layer.vote(state).chunk(2, -1)
            estimate = torch.softmax(attention_logits.transpose(-1, -2) + padding_bias, -1) @ (
                xy + 0.5 * step * vectors[:, 0]
            )
            estimates.append(estimate)
        vectors = _encode_geometry(xy - estimate.detach(), level)[1]
        return self._predict_mixture(
            self.norm(state), xy, estimate, vectors, padding_bias
        ), torch.cat(estimates, 1)

    def _predict_mixture(
        self, state: Tensor, xy: Tensor, estimate: Tensor, vectors: Tensor, padding_bias: Tensor
    ) -> Tensor:
        """Half of the components are offset from `estimate`, and the others from pooled tokens."""
        attention_logits, step, elongation = self.choose(state).transpose(-1, -2).chunk(3, 1)
        weights, half = torch.softmax(2 * attention_logits + padding_bias, -1), COMPONENT_COUNT // 2
        pooled = weights @ state
        shape = self.shape(torch.cat([pooled, pooled.mean(1, keepdim=True).expand_as(pooled)], -1))
        sigma = (shape[..., 1:] + torch.tensor(LOG_SIGMA_OFFSETS)[:, None]).clamp(-5, 4).exp()
        centre = torch.cat([estimate.expand(-1, half, -1), weights[:, half:] @ xy], 1)
        mean = centre + 2 * sigma.detach() * ((weights * step) @ vectors[:, 0])
        anisotropy = (weights * elongation) @ vectors[:, 2]
        anisotropy = 0.9 * anisotropy * torch.rsqrt(1 + (anisotropy**2).sum(-1, keepdim=True))
        return torch.cat([shape[..., :1].softmax(1), mean, sigma, anisotropy], -1)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.predict_with_estimates(tokens)[0]

    def compute_loss(self, tokens: Tensor, truth: Tensor) -> Tensor:
        """Return each scene's negative log-likelihood, and the mean log error of its estimates."""
        mixture, estimates = self.predict_with_estimates(tokens)
        weight, east, north, sigma, a, b = mixture.unbind(-1)
        east, north, determinant = truth[:, :1] - east, truth[:, 1:] - north, 1 - a * a - b * b
        scaled_offset2 = (east - a * east - b * north) ** 2 + (north - b * east + a * north) ** 2
        log_density = ((weight + 1e-9) / determinant / sigma**2).log() - scaled_offset2 / (
            determinant * sigma
        ) ** 2 / 2
        log_error = torch.log(((estimates - truth[:, None]) ** 2).sum(-1) + 0.05).mean(1) / 2
        return torch.stack([-log_density.logsumexp(1), log_error], 1)


class Ensemble(nn.ModuleList):
    """Independently trained locators, whose errors on real measurements differ."""

    def forward(self, tokens: Tensor) -> Tensor:
        """`jamedge.localizer.estimators.neural.Network` describes the output."""
        return torch.cat([member(tokens) for member in self], 1)
