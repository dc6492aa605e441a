import numpy as np

from jamedge.localizer import find_jammers
from tests.localizer.synthetic_reports import (
    START_S,
    assert_located,
    concatenate_tables,
    simulate_reports,
)

WEST, EAST = np.array([-300.0, 0]), np.array([300.0, 80])


def test_different_bands_give_separate_jammers(rng):
    l1, l5 = simulate_reports(150, WEST, rng), simulate_reports(100, EAST, rng)
    jammers = find_jammers(
        concatenate_tables(l1 | {"band": ["L1"] * 150}, l5 | {"band": ["L5"] * 100})
    )
    assert [jammer.band for jammer in jammers] == ["L1", "L5"]
    assert sorted(jammers[1].report_indices) == list(range(150, 250))
    assert_located(jammers, WEST, EAST)


def test_different_episodes_give_separate_jammers(rng):
    morning = simulate_reports(150, WEST, rng) | {"time": np.full(150, START_S)}
    noon = simulate_reports(100, EAST, rng) | {"time": np.full(100, START_S + 7200)}
    jammers = find_jammers(concatenate_tables(noon, morning))
    assert [jammer.start.timestamp() for jammer in jammers] == [START_S, START_S + 7200]
    assert_located(jammers, WEST, EAST)
