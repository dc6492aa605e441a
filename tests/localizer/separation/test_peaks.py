import numpy as np
import pytest

from jamedge.localizer import find_jammers
from tests.localizer.synthetic_reports import (
    assert_located,
    concatenate_tables,
    create_table,
    simulate_levels,
    simulate_reports,
    sum_levels_db,
)

WEST, EAST = np.array([-300.0, 0]), np.array([300.0, 80])


def test_two_peaks_give_two_jammers(rng):
    xy = rng.uniform(-500, 500, (600, 2))
    reports = create_table(
        xy, sum_levels_db(simulate_levels(xy, WEST, rng), simulate_levels(xy, EAST, rng) - 3)
    )
    assert_located(find_jammers(reports), WEST, EAST)


def test_more_jammers_than_batch_size_are_all_found(rng):
    xy = rng.uniform(-1500, 1500, (2500, 2))
    positions = [(x, y) for x in (-1000, 0, 1000) for y in (-700, 700)]
    rss = sum_levels_db(
        *(
            simulate_levels(xy, position, rng, exponent=3) - i
            for i, position in enumerate(positions)
        )
    )
    assert_located(find_jammers(create_table(xy, rss)), *positions)


@pytest.mark.parametrize("separation_m", [8_000, 900_000])
def test_distant_small_fleets_give_separate_jammers(separation_m, rng):
    first = simulate_reports(7, (0, 0), rng, sigma_db=1)
    second = simulate_reports(6, (0, 0), rng, sigma_db=1)
    second["x_m"] += separation_m
    assert_located(
        find_jammers(concatenate_tables(first, second)), (0, 0), (separation_m, 0), within_m=200
    )


def test_peak_without_observations_between_gives_one_jammer(rng):
    xy = rng.uniform(-150, 150, (60, 2))
    # A hill in line of sight, with no receiver in between.
    hill_xy = rng.normal([700, 0], 10, (6, 2))
    rss = np.append(
        simulate_levels(xy, (0, 0), rng, exponent=4), simulate_levels(hill_xy, (0, 0), rng) - 15
    )
    assert len(find_jammers(create_table(np.vstack([xy, hill_xy]), rss))) == 1


def test_shadowing_and_outliers_give_one_jammer(rng):
    for _ in range(10):
        reports = simulate_reports(500, WEST, rng, sigma_db=6, exponent=3)
        reports["rss_db"][:25] += 50
        assert len(find_jammers(reports)) == 1
