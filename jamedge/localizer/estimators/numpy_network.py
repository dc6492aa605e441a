"""The network's forward pass in numpy, for machines without ONNX Runtime.

It mirrors `jamedge_export.localizer.network`, which describes the layers, and the export checks
that both agree. The quoted layer names are keys in the .npz files.
"""

from collections.abc import Mapping

import numpy as np

from jamedge.localizer.array_types import Floats

MEMBER_COUNT = 2
ROUND_COUNT = 5
DISTANCE_PENALTIES = 0.75, 1.75  # for each attention head, on the log of the squared distance
LOG_SIGMA_OFFSETS = -2.0, -1.3, -0.5, -1.3, -0.5, 0.5  # for each mixture component
COMPONENT_COUNT = len(LOG_SIGMA_OFFSETS)


def _softmax(logits: Floats) -> Floats:
    exponentials = np.exp(logits - logits.max(-1, keepdims=True))
    probabilities: Floats = exponentials / exponentials.sum(-1, keepdims=True)
    return probabilities


def _encode_geometry(offset: Floats, level: Floats) -> tuple[Floats, Floats]:
    east, north = offset[:, :1], offset[:, 1:]
    range2 = east * east + north * north
    loss = np.log10(range2 + 0.01)
    kernels = [2 / (1 + sharpness * range2) for sharpness in (1, 4, 16)]
    axis = np.hstack([east * east - north * north, 2 * east * north]) / (range2 + 0.05)
    vectors = [offset / np.sqrt(range2 + 0.05), 2 * offset / np.sqrt(range2 + 4), axis]
    return np.hstack([loss, 2 * level + loss, *kernels]), np.array(vectors)


class NumpyNetwork:
    def __init__(self, weights: Mapping[str, Floats]) -> None:
        self._members = [_EnsembleMember(weights, f"{i}.") for i in range(MEMBER_COUNT)]

    def __call__(self, tokens: Floats) -> Floats:
        return np.vstack([member(tokens) for member in self._members])


class _EnsembleMember:
    def __init__(self, weights: Mapping[str, Floats], prefix: str) -> None:
        names = (name for name in weights if name.startswith(prefix))
        self._weights = {name[len(prefix) :]: weights[name].astype(np.float32) for name in names}

    def __call__(self, tokens: Floats) -> Floats:
        xy, level = tokens[:, :2], tokens[:, 2:3]
        state, estimate = self._apply_mlp("embed", tokens[:, 2:]), np.zeros_like(xy[0])
        for i in range(ROUND_COUNT):
            invariants, vectors = _encode_geometry(xy - estimate, level)
            state += self._apply_linear(f"rounds.{i}.place", invariants)
            if i == 1:
                state += self._attend_to_neighbours(state, xy)
            state += self._apply_round(f"rounds.{i}", state, vectors)
            update = self._apply_linear(f"rounds.{i}.vote", state)
            estimate = _softmax(update[:, 0]) @ (xy + 0.5 * update[:, 1:] * vectors[0])
        vectors = _encode_geometry(xy - estimate, level)[1]
        return self._predict_mixture(self._apply_norm("norm", state), xy, estimate, vectors)

    def _apply_linear(self, name: str, values: Floats) -> Floats:
        sums: Floats = values @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]
        return sums

    def _apply_mlp(self, name: str, values: Floats) -> Floats:
        hidden = np.maximum(self._apply_linear(f"{name}.0", values), 0)
        return self._apply_linear(f"{name}.2", hidden)

    def _apply_norm(self, name: str, values: Floats) -> Floats:
        values = values.copy()
        values -= values.mean(-1, keepdims=True)
        values /= np.sqrt((values * values).mean(-1, keepdims=True) + 1e-5)
        values *= self._weights[f"{name}.weight"]
        return values + self._weights[f"{name}.bias"]

    def _attend_to_neighbours(self, state: Floats, xy: Floats) -> Floats:
        east, north = (axis[:, None] - axis for axis in xy.T)
        log_distance2 = np.log(east * east + north * north + 0.04)
        normalized = self._apply_norm("neighbours.norm", state)
        projections = self._apply_linear("neighbours.attend", normalized)
        heads = projections.reshape(len(state), 3, len(DISTANCE_PENALTIES), -1)
        attended = [
            _softmax(query @ key.T / key.shape[1] ** 0.5 - penalty * log_distance2) @ value
            for penalty, (query, key, value) in zip(
                DISTANCE_PENALTIES, heads.transpose(2, 1, 0, 3), strict=True
            )
        ]
        return self._apply_linear("neighbours.mix", np.hstack(attended))

    def _apply_round(self, name: str, state: Floats, vectors: Floats) -> Floats:
        normalized = self._apply_norm(f"{name}.norm", state)
        weights = _softmax(2 * self._apply_linear(f"{name}.pool", normalized).T)
        pooled = 2 * weights @ vectors
        context = np.append(weights @ normalized, pooled @ pooled.swapaxes(1, 2))
        gain, shift = np.split(self._apply_mlp(f"{name}.confer", context), 2)
        alignments = vectors @ pooled.swapaxes(1, 2)
        hidden = self._apply_linear(f"{name}.up", np.hstack([normalized, *alignments]))
        return self._apply_linear(f"{name}.down", np.maximum(hidden * (1 + gain) + shift, 0))

    def _predict_mixture(
        self, state: Floats, xy: Floats, estimate: Floats, vectors: Floats
    ) -> Floats:
        attention_logits, step, elongation = np.split(self._apply_linear("choose", state).T, 3)
        weights, half = _softmax(2 * attention_logits), COMPONENT_COUNT // 2
        pooled = weights @ state
        shape = self._apply_mlp("shape", np.hstack([pooled, [pooled.mean(0)] * COMPONENT_COUNT]))
        sigma = np.exp(np.clip(shape[:, 1] + LOG_SIGMA_OFFSETS, -5, 4))[:, None]
        mean = np.vstack([[estimate] * half, weights[half:] @ xy])
        mean += 2 * sigma * ((weights * step) @ vectors[0])
        anisotropy = (weights * elongation) @ vectors[2]
        anisotropy *= 0.9 / np.sqrt(1 + (anisotropy**2).sum(-1, keepdims=True))
        return np.column_stack([_softmax(shape[:, 0]), mean, sigma, anisotropy])
