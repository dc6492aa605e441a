"""The shipped models on measurements that they were not trained on.

The limits allow for the small number of trials; `python -m benchmarks.localizer` gives the figures.
"""

import numpy as np
import pytest
from jamedge_export.localizer.trials import (
    build_suites,
    build_two_jammer_suites,
    inject_faults,
    read_trials,
)

from benchmarks.localizer_driveby import locate_passes
from jamedge.localizer import find_jammers, locate
from jamedge.localizer.inputs.files import read_groups
from tests.localizer.synthetic_reports import compute_error_m


@pytest.fixture(scope="module")
def suites(data):
    return build_suites(data / "rss", np.random.default_rng(3), draws_per_jammer=3)


def compute_errors_m(trials, method="default"):
    return np.array(
        [compute_error_m(locate(trial.reports, method), trial.jammer_m) for trial in trials]
    )


@pytest.mark.parametrize(
    "name", ["chicago", "chicago, 10 m position noise", "cities", "powder-crowd"]
)
def test_default_rmse_is_below_strongest_receiver(name, suites):
    default_rmse_m, strongest_rmse_m = (
        np.mean(compute_errors_m(suites[name], method) ** 2) ** 0.5
        for method in ("default", "strongest")
    )
    assert default_rmse_m < 0.85 * strongest_rmse_m


@pytest.mark.parametrize("name", ["cities", "powder-crowd"])
def test_radius_contains_jammer_and_faults_at_most_double_error(name, suites):
    rng, trials = np.random.default_rng(0), suites[name]
    clean_errors_m = compute_errors_m(trials)
    assert np.mean(clean_errors_m < [locate(trial.reports).radius95_m for trial in trials]) > 0.85
    faulty_errors_m = compute_errors_m([inject_faults(trial, rng) for trial in trials])
    assert np.median(faulty_errors_m) < 2 * np.median(clean_errors_m)


def test_superposed_fields_are_often_split_and_single_fields_are_not(data, suites):
    for name, trials in build_two_jammer_suites(data / "rss", np.random.default_rng(3)).items():
        assert np.mean([len(find_jammers(trial.reports)) == 2 for trial in trials[::3]]) > 0.35
        assert sum(len(find_jammers(trial.reports)) > 1 for trial in suites[name]) <= 1


def test_real_receivers_without_transmitter_give_no_jammer_status(data):
    groups = read_groups([str(data / "rss/powder/no_tx_obs.csv")], "case").values()
    assert np.mean([locate(columns).status == "no_jammer" for columns in groups]) > 0.8


def test_two_real_transmitters_rarely_give_no_jammer_status(data):
    trials = list(read_trials(data / "rss/powder", "two_tx_").values())[::7]
    assert np.mean([locate(trial.reports).status == "no_jammer" for trial in trials]) < 0.05


def test_regions_of_drive_by_passes_overlap_along_road(data):
    passes = locate_passes(data)
    radii_m = np.array([line["radius95_m"] for line in passes.results])
    assert len(passes.results) == 4
    assert np.ptp(passes.along_m) <= 150
    assert (passes.along_m - radii_m).max() < (passes.along_m + radii_m).min()
