import numpy as np
import pytest

from jamedge.localizer import locate
from tests.localizer.synthetic_reports import (
    compute_error_m,
    concatenate_tables,
    create_table,
    simulate_levels,
    simulate_reports,
)

ROADSIDE_JAMMER = np.array([100.0, 150.0])
JAMMER = np.array([120.0, -80.0])


def test_distant_position_outlier_is_ignored(rng):
    reports = simulate_reports(9, JAMMER, rng)
    outlier = create_table(np.array([[-4e6, -6e6]]), [-70.0])
    assert compute_error_m(locate(concatenate_tables(reports, outlier)), locate(reports).point) < 20


@pytest.mark.parametrize(("count", "lateral_sigma_m"), [(7, 0), (200, 0), (200, 3)])
def test_straight_road_gives_mirror_status(count, lateral_sigma_m):
    rng = np.random.default_rng(0)
    xy = np.column_stack([np.linspace(-700, 700, count), rng.normal(0, lateral_sigma_m, count)])
    estimate = locate(create_table(xy, simulate_levels(xy, ROADSIDE_JAMMER, rng, 1)))
    assert estimate.status == "mirror"
    assert (
        max(
            compute_error_m(estimate, ROADSIDE_JAMMER),
            compute_error_m(estimate, ROADSIDE_JAMMER * [1, -1]),
        )
        < estimate.radius95_m
    )
    south, north = sorted(estimate.mirrors, key=lambda point: point[1])
    assert [*south, *north] == pytest.approx([100, -150, 100, 150], abs=70)


def test_road_with_corner_resolves_side():
    leg = np.linspace([-500, 0], [400, 0], 80)
    xy = np.vstack([leg, np.linspace([400, 0], [400, 600], 60)])
    reports = create_table(
        xy, simulate_levels(xy, ROADSIDE_JAMMER, np.random.default_rng(0)), device=["car"] * 140
    )
    estimate = locate(reports)
    assert (estimate.status, estimate.devices) == ("ok", 1)
    assert compute_error_m(estimate, ROADSIDE_JAMMER) < 30


@pytest.mark.parametrize("device_column", [{"device": ["pi"] * 1000}, {}])
def test_one_parked_device_gives_its_position_and_large_radius(device_column):
    rng = np.random.default_rng(0)
    estimate = locate(
        create_table(rng.normal(50, 3, (1000, 2)), rng.normal(-90, 2, 1000), **device_column)
    )
    assert estimate.status == "one_place"
    assert compute_error_m(estimate, (50, 50)) < 10
    assert estimate.radius95_m > 900


def test_two_positions_give_too_few_status():
    estimate = locate(create_table(np.array([[0.0, 0], [500, 0]]), [-70.0, -90]))
    assert estimate.status == "too_few"
    assert 0 < estimate.x_m < 250 < 900 < estimate.radius95_m


@pytest.mark.parametrize("count", [30, 500])
def test_noise_levels_give_no_jammer_status_unless_marked_jammed(count):
    rng = np.random.default_rng(0)
    report_sets = [
        create_table(rng.uniform(0, 900, (count, 2)), rng.normal(-99, 2, count)) for _ in range(20)
    ]
    assert [locate(reports).status for reports in report_sets].count("no_jammer") >= 17
    assert locate(report_sets[0] | {"jammed": [True] * count}).status == "ok"


def test_widely_spread_levels_without_peak_give_jammer():
    rng = np.random.default_rng(0)
    report_sets = [
        create_table(rng.uniform(0, 900, (20, 2)), rng.uniform(-95, -55, 20)) for _ in range(10)
    ]
    assert "no_jammer" not in [locate(reports).status for reports in report_sets]
