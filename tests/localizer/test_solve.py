import json
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from jamedge.localizer import find_jammers, locate
from tests.localizer.synthetic_reports import (
    compute_error_m,
    create_table,
    simulate_levels,
    simulate_obstructed_reports,
    simulate_reports,
)

JAMMER = np.array([120.0, -80.0])
coordinate = st.sampled_from([0.0, 1e-3, 5, 100, -300]) | st.floats(-1e4, 1e4)
level = st.sampled_from([-np.inf, -80.0, 999]) | st.floats(-150, 0)
bound = st.sampled_from(["exact", "exact", "upper", "lower"])
row = st.tuples(coordinate, coordinate, level, bound, st.integers(0, 9), st.integers(0, 30))


def test_three_reports_give_radius_that_contains_jammer(rng):
    xy = np.array([[0.0, 0], [300, -50], [150, -300]])
    estimate = locate(create_table(xy, simulate_levels(xy, JAMMER, rng)))
    assert estimate.status == "ok"
    assert compute_error_m(estimate, JAMMER) < estimate.radius95_m < 1000


def test_five_noiseless_reports_give_exact_position(rng):
    assert compute_error_m(locate(simulate_reports(5, JAMMER, rng, sigma_db=0)), JAMMER) < 0.1


def test_million_reports_give_accurate_estimate(rng):
    assert (
        compute_error_m(locate(simulate_reports(1_000_000, JAMMER, rng, half_width_m=4000)), JAMMER)
        < 3
    )


@pytest.mark.parametrize("count", [6, 300, 3000])
def test_power_offset_translation_and_row_order_do_not_change_estimate(count, rng):
    reports = simulate_obstructed_reports(count, JAMMER, rng)
    order = rng.permutation(count)
    offsets = {"x_m": 431_000, "y_m": 6_650_000, "rss_db": 137}
    moved = locate({name: reports[name][order] + offset for name, offset in offsets.items()})
    estimate = locate(reports)
    assert (
        compute_error_m(moved, np.add(estimate.point, (431_000, 6_650_000)))
        < 0.1 * estimate.radius95_m
    )


def test_default_method_imports_no_heavy_library_but_onnxruntime():
    script = """if True:
        import sys, jamedge, numpy as np
        x, y, rss = np.random.default_rng(0).uniform(0, 90, (3, 50))
        jamedge.locate({"x_m": x, "y_m": y, "rss_db": rss})
        libraries = {"torch", "scipy", "matplotlib", "pymap3d", "onnxruntime"}
        print(sorted(libraries & set(sys.modules)))"""
    assert subprocess.check_output([sys.executable, "-c", script]).strip() == b"['onnxruntime']"


def test_only_non_detections_give_no_jammer_status():
    xy = np.array([[0.0, 0], [500, 0], [0, 500]])
    for reports in (
        create_table(xy, [-np.inf] * 3),
        create_table(xy, [-140.0] * 3, bound=["upper"] * 3),
    ):
        assert (locate(reports).status, locate(reports).point) == ("no_jammer", None)
        assert find_jammers(reports) == []
    assert locate([]).status == "no_reports"


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("min_row_count", [1, 14])
@settings(phases=[Phase.generate])  # shrinking forty rows takes minutes
@given(data=st.data())
def test_arbitrary_reports_give_status_and_finite_numbers(min_row_count, data):
    rows = data.draw(st.lists(row, min_size=min_row_count, max_size=40))
    names = ("x_m", "y_m", "rss_db", "bound", "device", "time")[: data.draw(st.integers(3, 6))]
    reports = dict(zip(names, zip(*rows, strict=True), strict=False))
    results = [locate(reports, method) for method in ("default", "mle", "centroid")]
    for result in results + find_jammers(reports):
        assert json.loads(json.dumps(result.as_dict(), allow_nan=False))["status"]
