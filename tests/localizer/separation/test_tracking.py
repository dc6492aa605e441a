import numpy as np
import pytest

from jamedge.localizer import find_jammers
from tests.localizer.synthetic_reports import (
    START_S,
    compute_error_m,
    create_table,
    simulate_levels,
    simulate_parked_fleet,
    sum_levels_db,
)

WEST, EAST = np.array([-300.0, 0]), np.array([300.0, 80])


def get_moving_position(second):
    return np.array([-500 + 12.0 * second, 100])


def test_moving_jammer_has_accurate_track(rng):
    xy = rng.uniform(-700, 700, (40, 2))
    (jammer,) = find_jammers(
        simulate_parked_fleet(
            xy, range(80), lambda second: simulate_levels(xy, get_moving_position(second), rng), rng
        )
    )
    errors_m = [
        compute_error_m(fix, get_moving_position(time.timestamp() - START_S))
        for time, fix in jammer.track
    ]
    assert len(errors_m) > 20
    assert np.median(errors_m) < 50
    assert jammer.estimate == jammer.track[-1][1]
    assert jammer.as_geojson_features()[-1]["geometry"]["type"] == "LineString"


def test_stationary_and_moving_jammers_are_separated(rng):
    xy, parked = rng.uniform(-900, 900, (500, 2)), np.array([0.0, -700])

    def get_levels(second):
        return sum_levels_db(
            simulate_levels(xy, get_moving_position(second), rng), simulate_levels(xy, parked, rng)
        )

    moving, stationary = find_jammers(
        simulate_parked_fleet(xy, range(0, 80, 8), get_levels, rng, gain_db=1)
    )
    assert compute_error_m(moving.estimate, get_moving_position(72)) < 60
    assert stationary.track == ()
    assert compute_error_m(stationary.estimate, parked) < 40


@pytest.mark.parametrize("count", [6, 30])
def test_stationary_jammer_has_no_track(count, rng):
    xy = rng.uniform(-600, 600, (count, 2))
    (jammer,) = find_jammers(
        simulate_parked_fleet(xy, range(90), lambda _: simulate_levels(xy, WEST, rng, 3), rng)
    )
    assert jammer.track == ()
    # The factor allows for a single random draw.
    assert compute_error_m(jammer.estimate, WEST) < 1.5 * jammer.estimate.radius95_m


def test_one_unnamed_vehicle_gives_no_track(rng):
    angle = np.linspace(0, 2 * np.pi, 400)
    xy = 600 * np.column_stack([np.cos(angle), np.sin(angle)])
    (jammer,) = find_jammers(
        create_table(xy, simulate_levels(xy, WEST, rng), time=START_S + np.arange(400))
    )
    assert jammer.track == ()
    assert compute_error_m(jammer.estimate, WEST) < 60
