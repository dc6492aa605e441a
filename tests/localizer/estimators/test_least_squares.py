import numpy as np
import pytest
from matplotlib.path import Path

import jamedge
from jamedge.localizer import locate
from jamedge.localizer.pathloss import cramer_rao_m2
from tests.localizer.synthetic_reports import compute_error_m, simulate_reports

JAMMER = np.array([120.0, -80.0])


def test_free_space_estimate_reaches_bound_with_calibrated_region(rng):
    squared_errors, bounds, contained = [], [], []
    for _ in range(150):
        reports = simulate_reports(400, JAMMER, rng, sigma_db=1)
        estimate = jamedge.locate(reports)
        xy = np.column_stack([reports["x_m"], reports["y_m"]])
        squared_errors.append(compute_error_m(estimate, JAMMER) ** 2)
        bounds.append(cramer_rao_m2(xy, JAMMER, 1.0).trace())
        contained.append(Path(estimate.region).contains_point(JAMMER))
    assert np.sqrt(np.mean(squared_errors) / np.mean(bounds)) < 1.2
    assert 0.9 <= np.mean(contained) <= 0.99


@pytest.mark.parametrize("jammer", [(40, -70), (530, 0)])
def test_many_free_space_reports_use_least_squares_inside_and_outside(jammer, rng):
    estimate = locate(simulate_reports(5000, jammer, rng, sigma_db=0.3))
    assert estimate.method == "least-squares"
    assert compute_error_m(estimate, jammer) < 1.5
