import numpy as np
import pytest

from jamedge.localizer import locate
from jamedge.localizer.estimators import neural
from tests.localizer.synthetic_reports import (
    compute_error_m,
    concatenate_tables,
    create_table,
    simulate_levels,
    simulate_obstructed_reports,
    simulate_reports,
)

JAMMER = np.array([120.0, -80.0])


def simulate_vehicles(rng, gain_db):
    ends = rng.uniform(-400, 400, (10, 2, 2))
    routes = [np.linspace(start, end, 80) for start, end in ends]
    gains = rng.normal(0, gain_db, 10)
    return concatenate_tables(
        *(
            create_table(xy, simulate_levels(xy, JAMMER, rng, 1) + gains[i], device=np.full(80, i))
            for i, xy in enumerate(routes)
        )
    )


def test_device_names_reduce_error_from_vehicle_gains(rng):
    errors_m = []
    for _ in range(15):
        named = simulate_vehicles(rng, gain_db=6)
        unnamed = {name: named[name] for name in ("x_m", "y_m", "rss_db")}
        errors_m.append([compute_error_m(locate(reports), JAMMER) for reports in (named, unnamed)])
    error_with_m, error_without_m = np.median(errors_m, axis=0)
    assert error_with_m < 0.7 * error_without_m


@pytest.mark.parametrize("count", [10, 40, 500, 5000])
def test_ten_percent_high_outliers_at_most_double_error(count, rng):
    errors_m = []
    for _ in range(12):
        reports = (
            simulate_reports(count, JAMMER, rng)
            if count < 100
            else simulate_obstructed_reports(count, JAMMER, rng)
        )
        outliers = np.arange(count) < count // 10
        corrupted = {
            "rss_db": np.where(outliers, 0, reports["rss_db"]),
            "sigma_db": 2 - 1.99 * outliers,
        }
        errors_m.append(
            [compute_error_m(locate(reports | columns), JAMMER) for columns in (corrupted, {})]
        )
    corrupted_error_m, clean_error_m = np.median(errors_m, axis=0)
    assert corrupted_error_m < 2 * clean_error_m + 1


def test_one_outlier_vehicle_does_not_displace_estimate(rng):
    errors_m = []
    for _ in range(9):
        reports = simulate_vehicles(rng, gain_db=1)
        reports["rss_db"][reports["device"] == 0] += 60
        reports["x_m"][reports["device"] == 0] -= 400
        errors_m.append(compute_error_m(locate(reports), JAMMER))
    assert np.median(errors_m) < 15


def test_two_vehicles_in_small_fleet_keep_radius_calibrated(rng):
    ratios = []
    for _ in range(20):
        roads = [np.linspace([-900, y], [900, y + 100], 150) for y in (-400, 250)]
        xy = np.vstack([*roads, rng.uniform(-1000, 1000, (8, 2))])
        device = np.repeat(np.arange(10), [150, 150, *[1] * 8])
        shadow = np.cos(xy @ rng.normal(0, 1 / 200, (2, 18)) + rng.uniform(0, 7, 18)).sum(axis=1)
        rss_db = (
            simulate_levels(xy, JAMMER, rng, 0.5, exponent=2.7)
            + shadow
            + rng.normal(0, 2, 10)[device]
        )
        estimate = locate(create_table(xy, rss_db, device=device))
        ratios.append(compute_error_m(estimate, JAMMER) / estimate.radius95_m)
    assert np.mean(np.less(ratios, 1)) >= 0.8
    assert np.median(ratios) > 0.2


def test_many_free_space_reports_skip_network(rng, monkeypatch):
    monkeypatch.setattr(neural, "infer_posterior", None)
    assert (
        compute_error_m(locate(simulate_reports(5000, (40, -70), rng, sigma_db=0.3)), (40, -70)) < 1
    )
