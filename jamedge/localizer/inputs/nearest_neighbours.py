"""Exact nearest-neighbour search in the plane, without SciPy."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from jamedge.localizer.array_types import Floats, Ints


def find_nearest_neighbours(xy_m: Floats, rows: Ints, count: int) -> tuple[Ints, Floats]:
    """Return the indices and distances of each row's `count` nearest other points, in order."""
    offsets_m = (xy_m - xy_m[rows[0]]).T.astype(np.float32)
    long_axis = int(np.ptp(offsets_m, axis=1).argmax())
    order = np.argsort(offsets_m[long_axis])
    axes_m, ranks = offsets_m[[long_axis, 1 - long_axis]].take(order, 1), np.empty_like(order)
    ranks[order] = np.arange(len(order))
    strip_size = int(2.5 * (count * len(order)) ** 0.5)
    neighbours, range_m = _search_strips(axes_m, ranks[rows], count, strip_size)
    return order[neighbours], range_m


def _search_strips(axes_m: Floats, rows: Ints, count: int, strip_size: int) -> tuple[Ints, Floats]:
    """Search the `strip_size` points around each row. The points are sorted on their first axis.

    Rows that may have a nearer point outside their strip are searched again with a larger one.
    """
    along_m, point_count = axes_m[0], axes_m.shape[1]
    strip_size = min(strip_size, point_count)
    first = np.clip(rows - strip_size // 2, 0, point_count - strip_size)
    query_indices = np.arange(len(rows))
    strips = sliding_window_view(axes_m, strip_size, axis=1)[:, first]
    strips -= axes_m[:, rows, None]  # in-place, because allocation costs more than the arithmetic
    strips *= strips
    range_m2, found = np.add(strips[0], strips[1], out=strips[0]), [rows - first]
    for _ in range(count):  # for a small `count`, several times faster than a partition
        range_m2[query_indices, found[-1]] = np.inf
        found.append(range_m2.argmin(axis=1))
    neighbours = first[:, None] + np.column_stack(found[1:])
    range_m = np.hypot(*(axes_m[:, neighbours] - axes_m[:, rows, None]))
    padded_m = np.concatenate([[-np.inf], along_m, [np.inf]])
    searched_m = np.minimum(
        along_m[rows] - padded_m[first], padded_m[first + strip_size + 1] - along_m[rows]
    )
    if (incomplete := range_m[:, -1] > searched_m).any():
        neighbours[incomplete], range_m[incomplete] = _search_strips(
            axes_m, rows[incomplete], count, 4 * strip_size
        )
    return neighbours, range_m
