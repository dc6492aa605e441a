"""Train the peak classifier on simulated scenes.

Run `python -m jamedge_export.localizer.train_judge`.
"""

import argparse
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits
from tqdm import tqdm

from jamedge.localizer.array_types import Floats
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.separation.peak_candidates import MIN_PEAK_OBSERVATIONS, find_peak_candidates
from jamedge.localizer.separation.peak_classifier import (
    FEATURE_COUNT,
    MAX_TOKENS,
    ROUND_COUNT,
    WEIGHTS_PATH,
    build_pair_tokens,
    compute_log_odds,
)
from jamedge.localizer.separation.peaks import CANDIDATE_BATCH_SIZE
from jamedge_export.localizer.optimization import optimize_parameters
from jamedge_export.localizer.scenes import Scene, generate_scenes, generate_separated_scenes

_WIDTH = 32
_POOL_COUNT = 4
_BATCH_SIZE = 64
_FALSE_POSITIVE_WEIGHT = 3.0  # relative to a missed jammer
_MAX_PAIRS_PER_SCENE = 8


def _generate_mixed_scenes(rng: Generator) -> Iterator[Scene]:
    contiguous = generate_scenes(rng, extra_jammer_probability=0.5)
    separated = generate_separated_scenes(rng, extra_jammer_probability=0.5)
    while True:
        scene = next(separated if rng.random() < 0.25 else contiguous)
        if rng.random() < 0.08:  # only a few devices
            subset = scene.observations[
                rng.permutation(len(scene.observations))[: rng.integers(MIN_PEAK_OBSERVATIONS, 20)]
            ]
            scene = scene._replace(observations=subset)
        if scene.observations.detected.any():
            yield scene


def _generate_examples(scene: Scene, rng: Generator) -> Iterator[tuple[Floats, bool]]:
    """Yield pairs that `find_peaks` would classify, and whether their strongest jammers differ."""
    candidates = find_peak_candidates(scene.observations)
    maxima = list(
        islice(candidates.iterate_local_maxima(), CANDIDATE_BATCH_SIZE + len(scene.levels_db))
    )
    if len(maxima) > 1:
        nearest = np.argsort(compute_distances(scene.xy_m, candidates.xy_m[maxima, None]))[:, :3]
        strongest_jammer = scene.levels_db[:, nearest].max(axis=2).argmax(axis=0)
        peaks = np.unique(strongest_jammer, return_index=True)[1]
        all_pairs = [(peak, other) for peak in peaks for other in range(peak + 1, len(maxima))]
        pairs = rng.permutation(np.array(all_pairs))[:_MAX_PAIRS_PER_SCENE]
        tokens = build_pair_tokens(
            candidates, [(maxima[peak], maxima[other]) for peak, other in pairs]
        )
        yield from zip(tokens, np.not_equal(*strongest_jammer[pairs.T]), strict=True)


def simulate_dataset(pair_count: int, seed: int) -> tuple[Tensor, Tensor]:
    """Return zero-padded tokens of candidate pairs, and labels that are 1 for two jammers."""
    tokens = np.zeros((pair_count, MAX_TOKENS, FEATURE_COUNT), np.float16)
    labels = np.empty(pair_count, np.float32)
    rng = np.random.default_rng(seed)
    examples = (
        example
        for scene in _generate_mixed_scenes(rng)
        for example in _generate_examples(scene, rng)
    )
    for i, (rows, label) in enumerate(
        tqdm(islice(examples, pair_count), "simulating", pair_count, disable=None)
    ):
        tokens[i, : len(rows)], labels[i] = rows, label
    return torch.from_numpy(tokens), torch.from_numpy(labels)


def train_classifier(
    tokens: Tensor, labels: Tensor, step_count: int, seed: int
) -> dict[str, Tensor]:
    torch.manual_seed(seed)
    # The layer names are keys in the .npz file; `compute_log_odds` shows their roles.
    shapes = {"embed": (FEATURE_COUNT, _WIDTH), "verdict": (2 * _WIDTH, 1)}
    for i in range(ROUND_COUNT):
        shapes |= {
            f"up{i}": (_WIDTH, 2 * _WIDTH),
            f"down{i}": (2 * _WIDTH, _WIDTH),
            f"say{i}": (_WIDTH, _POOL_COUNT),
            f"sum{i}": (_POOL_COUNT * _WIDTH, 2 * _WIDTH),
            f"tell{i}": (2 * _WIDTH, 2 * _WIDTH),
        }
    weights = {name: torch.randn(shape) * 0.6 / shape[0] ** 0.5 for name, shape in shapes.items()}
    weights |= {
        f"{name}.bias": torch.zeros(output_size) for name, (_, output_size) in shapes.items()
    }

    def compute_loss(_: float) -> Tensor:
        rows = torch.randint(len(tokens), (_BATCH_SIZE,))
        log_odds, label = compute_log_odds(weights, tokens[rows].float()), labels[rows]
        return binary_cross_entropy_with_logits(
            log_odds, label, label + _FALSE_POSITIVE_WEIGHT * (1 - label)
        )

    optimize_parameters(
        (weight.requires_grad_() for weight in weights.values()), compute_loss, step_count
    )
    return {name: weight.detach() for name, weight in weights.items()}


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=700_000, help="simulated pairs of peaks")
    parser.add_argument("--steps", type=int, default=30_000, help="optimizer steps")
    parser.add_argument("--seed", type=int, default=0, help="the random seed")
    parser.add_argument("--out", type=Path, default=WEIGHTS_PATH, help="the output .npz file")
    args = parser.parse_args(argv)
    torch.set_num_threads(1)
    weights = train_classifier(*simulate_dataset(args.pairs, args.seed), args.steps, args.seed)
    arrays: dict[str, Any] = {name: weight.half().numpy() for name, weight in weights.items()}
    np.savez(args.out, **arrays)


if __name__ == "__main__":
    main()
