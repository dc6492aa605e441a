import numpy as np
import pytest

from jamedge.localizer import find_jammers
from tests.localizer.synthetic_reports import (
    assert_located,
    compute_error_m,
    create_table,
    simulate_levels,
    sum_levels_db,
)


def test_two_jammers_under_one_peak_are_separated_in_free_space(rng):
    xy, positions = rng.uniform(-500, 500, (500, 2)), np.array([[-100.0, 0], [100, 0]])
    rss = sum_levels_db(
        *(
            simulate_levels(xy, position, rng, sigma_db=0) - 3 * i
            for i, position in enumerate(positions)
        )
    )
    rss += rng.normal(0, 1.5, 500)
    rss[:10] += 30  # faulty devices
    jammers = find_jammers(create_table(xy, rss))
    assert_located(jammers, *positions, within_m=15)
    assert compute_error_m(jammers[0].estimate, positions[0]) < 15


@pytest.mark.parametrize(("height_m", "floor_db"), [(0, -200), (80, -200), (0, -48), (30, -55)])
def test_mast_or_noise_floor_gives_one_jammer(height_m, floor_db, rng):
    for count in (30, 100, 300) * 3:
        xy = rng.uniform(-500, 500, (count, 2))
        rss = sum_levels_db(
            -10 * np.log10((xy**2).sum(axis=1) + height_m**2), np.full(count, floor_db)
        )
        assert len(find_jammers(create_table(xy, rss + rng.normal(0, 1, count)))) == 1
