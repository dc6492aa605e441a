import numpy as np
import pytest
from jamedge_export.localizer.trials import generate_free_space_trial

from jamedge.localizer import locate
from jamedge.localizer.estimators.baselines import estimate_mle
from jamedge.localizer.pathloss import cramer_rao_m2
from tests.localizer.synthetic_reports import create_table


def test_mle_in_free_space_reaches_bound():
    rng = np.random.default_rng(0)
    trials = [generate_free_space_trial(rng, 15).add_noise(rng, 0.3) for _ in range(100)]
    squared_errors = [
        ((estimate_mle(trial.xy_m, trial.rss_db, 10).point_estimate_m - trial.jammer_m) ** 2).sum()
        for trial in trials
    ]
    bounds = [cramer_rao_m2(trial.xy_m, trial.jammer_m, 0.3).trace() for trial in trials]
    assert np.mean(squared_errors) == pytest.approx(np.mean(bounds), rel=0.3)


def test_three_reports_give_exact_strongest_and_centroid_points():
    reports = create_table(np.array([[0.0, 0], [120, 0], [0, 120]]), [-50.0, -60, -60])
    assert locate(reports, "strongest").point == (0, 0)
    assert locate(reports, "centroid").point == (10, 10)
