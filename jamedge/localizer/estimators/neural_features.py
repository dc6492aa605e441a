"""The network's input: the most informative observations, normalized in origin, scale and power."""

from typing import NamedTuple

import numpy as np

from jamedge.localizer.array_types import Floats, Ints
from jamedge.localizer.inputs.columns import LOWER, UPPER
from jamedge.localizer.inputs.grouping import renumber_keys
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.inputs.nearest_neighbours import find_nearest_neighbours
from jamedge.localizer.inputs.observations import Observations, compute_effective_rss_db

MAX_TOKENS = 192
CORE_TOKEN_COUNT = 64  # the first tokens, which set the scale
FEATURE_COUNT = 18  # x, y, level and presence come first, because the network indexes them
MIN_NETWORK_OBSERVATIONS = 12
MAX_NETWORK_OBSERVATIONS = 640  # of a larger set, only those around the peak are used
_NEIGHBOUR_COUNT = 10
_TILE_OBSERVATION_COUNT = 24  # large enough that outliers are not the majority of a tile
_MAX_SATURATED = 24  # more would displace the exact levels, which give a range
_ISOLATION_DB = 15.0  # a level this far above its neighbourhood is isolated


class NetworkInput(NamedTuple):
    tokens: Floats  # a row for each of at most `MAX_TOKENS` observations, most informative first
    origin_m: Floats
    scale_m: float


class _NeighbourStatistics(NamedTuple):
    """Statistics of the neighbours of the strongest observations, in descending order of level."""

    rows: Ints
    support_db: Floats  # the level of the third strongest neighbour
    local_level_db: Floats  # a trimmed mean of the neighbours, which is robust to a few outliers
    spacing_m: Floats
    isolated_count: Floats  # of isolated observations at about this level; many indicate outliers


def select_near_peak(observations: Observations, max_count: int) -> Observations:
    """Return the `max_count` observations nearest to the tile with the highest median level."""
    if len(observations) <= max_count:
        return observations
    xy_m, level_db = observations.xy_m, compute_effective_rss_db(observations)
    side = int(np.sqrt(len(xy_m) / _TILE_OBSERVATION_COUNT))
    # 16-bit keys sort several times faster.
    east, north = (
        ((axis - axis.min()) * (65535 / (np.ptp(axis) + 1))).astype(np.uint16) for axis in xy_m.T
    )
    ranks = np.linspace(0, len(xy_m) - 1, len(xy_m) // side**2 * side**2, dtype=int)
    strips = np.argsort(east, kind="stable")[ranks].reshape(side, -1)
    order = np.argsort(north[strips], kind="stable")
    tiles = np.take_along_axis(strips, order, 1).reshape(side**2, -1)
    sorted_db = np.sort(level_db[tiles])
    tile_level_db = sorted_db[:, tiles.shape[1] // 2] + 1e-3 * sorted_db.mean(axis=1)
    centre_m = np.median(xy_m[tiles[tile_level_db.argmax()]], axis=0)
    return observations[np.argpartition(compute_distances(xy_m, centre_m), max_count)[:max_count]]


def _limit_saturated(observations: Observations) -> Observations:
    """Subsample `observations` so that about `_MAX_SATURATED` saturated ones remain."""
    count, saturated_count = len(observations), int(np.count_nonzero(observations.bound == LOWER))
    if saturated_count <= _MAX_SATURATED or count <= 4 * CORE_TOKEN_COUNT:
        return observations
    sample_size = max(count * _MAX_SATURATED // saturated_count, 4 * CORE_TOKEN_COUNT)
    return observations[np.random.default_rng(0).choice(count, sample_size, replace=False)]


def _compute_neighbour_statistics(xy_m: Floats, level_db: Floats) -> _NeighbourStatistics:
    rows = np.argsort(-level_db, kind="stable")[: max(40, len(level_db) // 4)]
    count = min(_NEIGHBOUR_COUNT, len(level_db) // 2)
    neighbours, range_m = find_nearest_neighbours(xy_m, rows, count)
    neighbour_db, own_db = np.sort(level_db[neighbours]), level_db[rows]
    support_db = neighbour_db[:, count * 7 // 10]
    local_level_db = neighbour_db[:, count // 3 : count * 6 // 10 + 1].mean(axis=1)
    local_level_db = np.minimum(local_level_db, own_db)
    isolated = (own_db > local_level_db + _ISOLATION_DB) & (own_db > support_db + _ISOLATION_DB / 2)
    isolated_count = np.exp(-(((own_db[:, None] - own_db[isolated]) / 8) ** 2)).sum(axis=1)
    spacing_m = np.sqrt((range_m**2).mean(axis=1))
    return _NeighbourStatistics(rows, support_db, local_level_db, spacing_m, isolated_count)


def build_network_input(observations: Observations) -> NetworkInput:
    """Select and normalize the tokens. Requires `MIN_NETWORK_OBSERVATIONS`."""
    candidates = select_near_peak(_limit_saturated(observations), MAX_NETWORK_OBSERVATIONS)
    level_db = compute_effective_rss_db(candidates)
    strongest = _compute_neighbour_statistics(candidates.xy_m, level_db)
    own_db, reference_db = level_db[strongest.rows], strongest.local_level_db.max()
    peak_row = strongest.rows[(strongest.local_level_db + 1e-3 * own_db).argmax()]
    cap_db = strongest.support_db + 45 / (1 + strongest.isolated_count / 2)
    rows_by_capped_level = strongest.rows[np.argsort(-np.minimum(own_db, cap_db), kind="stable")]
    origin_m = candidates.xy_m[rows_by_capped_level[0]]
    range_m = compute_distances(candidates.xy_m, origin_m)

    # Four rankings are interleaved. One with a larger stride contributes fewer tokens.
    merged_rank = np.full(len(candidates), np.inf)
    for ranking, stride in (
        (rows_by_capped_level, 1.0),
        (np.argsort(range_m), 1.0),
        (np.argsort(compute_distances(candidates.xy_m, candidates.xy_m[peak_row])), 2.0),
        (strongest.rows, 6.0),
    ):
        merged_rank[ranking] = np.minimum(merged_rank[ranking], stride * np.arange(len(ranking)))
    rows = np.argsort(merged_rank, kind="stable")[:MAX_TOKENS]
    core_m = np.sort(range_m[rows[:CORE_TOKEN_COUNT]])
    scale_m = float(core_m[: len(core_m) * 3 // 4].mean()) * 0.6 + 1.0

    neighbour_features = np.zeros((5, len(candidates)))
    neighbour_features[:, strongest.rows] = (
        np.arcsinh((own_db - strongest.support_db) / 10),
        np.arcsinh((strongest.local_level_db - reference_db) / 10) + 1,
        np.log1p(strongest.spacing_m / scale_m),
        np.log1p(strongest.isolated_count),
        2 / np.sqrt(1 + np.arange(len(own_db))),
    )
    selected = candidates[rows]
    device = renumber_keys(selected.device)
    tokens = np.empty((len(rows), FEATURE_COUNT), np.float32)
    features = (
        *np.clip((selected.xy_m - origin_m) / scale_m, -100, 100).T,
        np.clip((selected.rss_db - reference_db) / 20, -3, 4),
        1,
        selected.bound == UPPER,
        selected.bound == LOWER,
        np.log1p(np.clip(selected.sigma_db, 0, 20)),
        np.log1p(4 * np.minimum(selected.pos_sigma_m / scale_m, 10)),
        *neighbour_features[:, rows],
        np.log(np.bincount(device)[device]) / 3,
        np.clip(np.log(scale_m / 50), -2, 2.5),
        np.log(len(candidates) / 200),
        candidates.detected.mean(),
        np.clip((reference_db - np.sort(level_db)[len(candidates) // 4]) / 20, 0, 3),
    )
    for i, feature in enumerate(features):
        tokens[:, i] = feature
    return NetworkInput(tokens, origin_m, scale_m)
