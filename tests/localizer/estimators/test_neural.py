import sys

import numpy as np
import pytest

from jamedge.localizer import locate
from jamedge.localizer.estimators import neural
from tests.localizer.synthetic_reports import (
    compute_error_m,
    create_table,
    simulate_obstructed_reports,
)

JAMMER = np.array([120.0, -80.0])


def test_rotated_and_reflected_input_gives_transformed_estimate(rng):
    reports = simulate_obstructed_reports(300, JAMMER, rng)
    rotation = np.array([[0.6, 0.8], [0.8, -0.6]])
    xy = np.column_stack([reports["x_m"], reports["y_m"]])
    estimate, rotated = locate(reports), locate(create_table(xy @ rotation, reports["rss_db"]))
    assert estimate.method == "network"
    assert compute_error_m(rotated, estimate.point @ rotation) < 0.02 * estimate.radius95_m


@pytest.mark.parametrize("count", [20, 500])
def test_numpy_backend_matches_onnx_runtime(count, rng, monkeypatch):
    reports = simulate_obstructed_reports(count, JAMMER, rng)
    estimate = locate(reports)
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    monkeypatch.setattr(neural, "_load_cached_network", neural._load_cached_network.__wrapped__)
    assert estimate.method.startswith("network")
    assert locate(reports).point == pytest.approx(estimate.point, abs=0.05)
