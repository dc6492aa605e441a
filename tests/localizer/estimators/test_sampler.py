import numpy as np
import pytest

from jamedge.localizer import locate
from tests.localizer.synthetic_reports import (
    compute_error_m,
    concatenate_tables,
    create_table,
    simulate_reports,
)

JAMMER = np.array([120.0, -80.0])


def test_non_detections_shift_estimate_away():
    detections = create_table(np.array([[0.0, -100], [0, 100], [20, 0]]), [-80.0, -80, -81])
    for side in -1, 1:
        non_detections = create_table(
            np.array([[250.0, -150], [300, 0], [250, 150]]) * side, [-np.inf] * 3
        )
        assert locate(concatenate_tables(detections, non_detections)).x_m * side < -20


def test_marking_saturation_as_lower_bound_reduces_error(rng):
    errors_m = []
    for _ in range(15):
        reports = simulate_reports(11, JAMMER, rng, sigma_db=0.5)
        ceiling = np.sort(reports["rss_db"])[-4]
        bound = np.where(reports["rss_db"] > ceiling, "lower", "exact")
        reports["rss_db"] = np.minimum(reports["rss_db"], ceiling)
        errors_m.append(
            [
                compute_error_m(locate(reports | columns), JAMMER)
                for columns in ({"bound": bound}, {})
            ]
        )
    error_with_m, error_without_m = np.median(errors_m, axis=0)
    assert error_with_m < 0.8 * error_without_m


@pytest.mark.parametrize(("name", "stated_sigma"), [("sigma_db", 8.0), ("pos_sigma_m", 200.0)])
def test_stated_sigma_of_noisy_reports_reduces_error(name, stated_sigma, rng):
    errors_m = []
    for _ in range(20):
        reports = simulate_reports(11, JAMMER, rng, sigma_db=0.5)
        stated = np.where(np.arange(11) < 4, stated_sigma, 0)
        for column in ["rss_db"] if name == "sigma_db" else ["x_m", "y_m"]:
            reports[column] += rng.normal(0, stated)
        errors_m.append(
            [compute_error_m(locate(reports | columns), JAMMER) for columns in ({name: stated}, {})]
        )
    error_with_m, error_without_m = np.mean(errors_m, axis=0)
    assert error_with_m < 0.85 * error_without_m
