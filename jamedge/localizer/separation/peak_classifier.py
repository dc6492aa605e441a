"""A small network that classifies two peak candidates as one jammer or two."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

import numpy as np

from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.neural import MODEL_DIRECTORY
from jamedge.localizer.inputs.columns import LOWER, UPPER
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.inputs.observations import compute_effective_rss_db
from jamedge.localizer.separation.peak_candidates import PeakCandidates

WEIGHTS_PATH = MODEL_DIRECTORY / "judge.npz"
MAX_TOKENS = 96
FEATURE_COUNT = 26
ROUND_COUNT = 3


def build_pair_tokens(candidates: PeakCandidates, pairs: Sequence[tuple[int, int]]) -> Floats:
    """Return (pair, observation, feature), invariant to translation, rotation and power.

    Each of `pairs` has two candidate indices, the stronger first.
    """
    observations, ends = candidates.observations, np.array(pairs).T[..., None]
    count = len(observations)
    ends_m, radius_m = candidates.xy_m[ends], candidates.radius_m[ends]
    peak_db = candidates.local_level_db[ends]
    gap_m = compute_distances(ends_m[0], ends_m[1]) + 1
    east, north = (observations.xy_m - ends_m[0, 0]).T.astype(np.float32)
    end_offsets_m = (ends_m - ends_m[0, 0]).astype(np.float32)
    range_m2 = (east - end_offsets_m[..., 0]) ** 2 + (north - end_offsets_m[..., 1]) ** 2

    # The nearest to each end are selected first, then the strongest nearby, then any in between.
    level_rank, excess_db = np.full((2, count), [[1e4], [0.0]], np.float32)
    level_rank[candidates.rows] = np.arange(len(candidates.rows))
    own_db = compute_effective_rss_db(observations)[candidates.rows]
    excess_db[candidates.rows] = np.fmin(own_db - candidates.local_level_db, 60)
    merged_rank = (range_m2 * (4 / radius_m**2).astype(np.float32)).min(axis=0)
    remoteness = range_m2.sum(axis=0) / (gap_m**2).astype(np.float32) + 0.5
    uniform_sample = np.random.default_rng(0).random(count, np.float32)
    random_rank = 0.2 * count * uniform_sample * remoteness
    merged_rank = np.minimum(merged_rank, remoteness * np.minimum(0.7 * level_rank, random_rank))
    rows = np.argpartition(merged_rank, min(MAX_TOKENS, count) - 1)[:, :MAX_TOKENS]

    range_m = np.sqrt(np.take_along_axis(range_m2, rows[None], 2))
    along = (range_m[0] ** 2 - range_m[1] ** 2) / gap_m**2 / 2 + 0.5
    across = np.sqrt(np.maximum((range_m[0] / gap_m) ** 2 - along**2, 0))
    bound, device = observations.bound[rows], observations.device[rows]
    level = np.clip((observations.rss_db[rows] - peak_db[1]) / 15, -4, 5)
    lower_quartile_db = np.partition(observations.rss_db, count // 4)[count // 4]
    features = (
        1,
        level,
        np.tanh(2 * level),
        bound == UPPER,
        bound == LOWER,
        np.arcsinh(excess_db[rows] / 5),
        *np.log((range_m + 0.2 * radius_m) / gap_m),
        *(2 / (1 + (range_m / radius_m) ** 2)),
        np.arcsinh(2 * along - 1),
        np.arcsinh(3 * across),
        np.log1p(np.clip(observations.sigma_db[rows], 0, 20)),
        np.log1p(np.minimum(4 * observations.pos_sigma_m[rows] / gap_m, 10)),
        np.log(np.bincount(observations.device)[device]) / 3,
        *(device == observations.device[candidates.rows[ends]]),
        *np.log(gap_m / radius_m).clip(0, 5) - 1.5,
        np.log(gap_m / 300).clip(-3, 3),
        np.minimum((peak_db[0] - peak_db[1]) / 15, 4),
        np.clip((peak_db[1] - lower_quartile_db) / 15, -1, 4),
        np.clip((candidates.local_level_db.max() - peak_db[0]) / 15, 0, 4),
        np.log(min(count, 800) / 200),
        observations.detected.mean(),
        min(20 * candidates.isolated_fraction, 3),
    )
    tokens = np.empty((*rows.shape, FEATURE_COUNT), np.float32)
    for i, feature in enumerate(features):
        tokens[..., i] = feature
    return tokens


def compute_log_odds(weights: Mapping[str, Any], tokens: Any) -> Any:
    """Return each pair's log-odds of two jammers, from numpy arrays or PyTorch tensors.

    Each round pools the tokens by attention, and adds the result to a context that all tokens
    receive. The quoted layer names are keys in the .npz file.
    """

    def apply_linear(name: str, values: Any) -> Any:
        return values @ weights[name] + weights[f"{name}.bias"]

    state = apply_linear("embed", tokens).clip(0)
    context = 0
    for i in range(ROUND_COUNT):
        state = state + apply_linear(f"down{i}", (apply_linear(f"up{i}", state) + context).clip(0))
        attention_logits = apply_linear(f"say{i}", state).clip(-30, 30).swapaxes(1, 2)
        attention = 2**attention_logits * tokens[:, None, :, 0]
        pooled = ((attention @ state) / attention.sum(2)[..., None]).reshape(len(tokens), 1, -1)
        context = context + apply_linear(f"tell{i}", apply_linear(f"sum{i}", pooled).clip(0))
    return apply_linear("verdict", context)[:, 0, 0]


@cache
def _load_weights() -> dict[str, Floats]:
    with np.load(WEIGHTS_PATH) as weights:
        return {name: weights[name].astype(np.float32) for name in weights}


def classify_pairs(candidates: PeakCandidates, pairs: Sequence[tuple[int, int]]) -> Floats:
    """Return each pair's log-odds of being two jammers."""
    log_odds: Floats = compute_log_odds(_load_weights(), build_pair_tokens(candidates, pairs))
    return log_odds
