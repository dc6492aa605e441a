import numpy as np

from jamedge.localizer import locate
from tests.localizer.synthetic_reports import (
    compute_error_m,
    concatenate_tables,
    create_table,
    simulate_levels,
    simulate_reports,
)

JAMMER = np.array([120.0, -80.0])


def test_repeated_reports_of_parked_device_are_one_observation(rng):
    other_devices = simulate_reports(8, JAMMER, rng) | {"device": np.arange(8)}
    position = np.array([-400.0, 300])
    level = simulate_levels(position[None], JAMMER, rng, 0)[0] + 4
    single = create_table(position[None], [level], device=[8])
    repeated = create_table(
        rng.normal(position, 4, (1000, 2)), rng.normal(level, 1, 1000), device=[8] * 1000
    )
    single_estimate = locate(concatenate_tables(other_devices, single))
    repeated_estimate = locate(concatenate_tables(other_devices, repeated))
    assert repeated_estimate.witnesses == 9
    assert (
        compute_error_m(repeated_estimate, single_estimate.point)
        < 0.25 * single_estimate.radius95_m
        < 0.4 * repeated_estimate.radius95_m
    )
