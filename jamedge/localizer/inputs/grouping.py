"""Vectorized grouping of rows by integer key or grid cell."""

import numpy as np

from jamedge.localizer.array_types import Floats, Ints


def find_median_rows(group: Ints, values: Floats) -> Ints:
    """Return the row of each group's median. Groups are numbered from 0, and none is empty."""
    counts = np.bincount(group)
    order = np.argsort(group + (values - values.min()) / (np.ptp(values) + 1))
    rows: Ints = order[np.cumsum(counts) - counts // 2 - 1]
    return rows


def compute_group_medians(group: Ints, values: Floats) -> Floats:
    return values[find_median_rows(group, values)]


def renumber_keys(keys: Ints) -> Ints:
    """Replace `keys` with consecutive numbers from 0, in the same order."""
    keys = keys - keys.min()
    if keys.max() > 4 * len(keys):
        return np.unique(keys, return_inverse=True)[1]
    used = np.zeros(keys.max() + 1, bool)  # a lookup table is several times faster than a sort
    used[keys] = True
    numbers: Ints = keys if used.all() else (np.cumsum(used) - 1)[keys]
    return numbers


def assign_grid_cells(xy_m: Floats, cell_m: float) -> Ints:
    """Return the number of each point's square cell. Only occupied cells are numbered."""
    east, north = (
        np.minimum((axis - axis.min()) / cell_m, 2**31).astype(np.int64) for axis in xy_m.T
    )
    return renumber_keys(east * (north.max() + 1) + north)
