import numpy as np
import pytest

from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.inputs.nearest_neighbours import find_nearest_neighbours


@pytest.mark.parametrize("layout", ["even", "clusters", "cross", "repeats"])
@pytest.mark.parametrize(("point_count", "count"), [(5, 4), (700, 4), (700, 20)])
def test_neighbours_match_brute_force_search(layout, point_count, count):
    rng = np.random.default_rng(0)
    xy_m = rng.uniform(-500, 500, (point_count, 2))
    if layout == "clusters":
        xy_m *= rng.choice([0.01, 1, 30], (point_count, 1))
    elif layout == "cross":
        xy_m[np.arange(point_count), np.arange(point_count) % 2] = 0
    elif layout == "repeats":
        xy_m = xy_m.round(-2)
    rows = rng.permutation(point_count)[: point_count // 2]
    neighbours, range_m = find_nearest_neighbours(xy_m, rows, count)
    all_distances_m = compute_distances(xy_m[rows, None], xy_m)
    assert range_m == pytest.approx(np.sort(all_distances_m)[:, 1 : count + 1], abs=0.01)
    assert range_m == pytest.approx(np.take_along_axis(all_distances_m, neighbours, 1), abs=0.01)
    assert all(
        len({row, *others}) == count + 1 for row, others in zip(rows, neighbours, strict=True)
    )
