from dataclasses import replace

import numpy as np
import pytest

from benchmarks.polito import measure_staircase_rss
from jamedge.core.power import convert_drop_to_i0_n0_db, convert_i0_n0_to_rss_dbw
from jamedge.simulate import jammer
from jamedge.simulate.inject import ReceiverModel
from tests.detector.scenes import add_jammer, run_monitor, simulate_burst, simulate_station


def select_reports(verdicts, jammed):
    return [r for v in verdicts for r in v.reports if r.jammed == jammed and r.band == "L1"]


def test_power_conversions_match_reference_values():
    assert convert_drop_to_i0_n0_db(10 * np.log10(2)) == pytest.approx(0)
    assert convert_i0_n0_to_rss_dbw(0) == pytest.approx(-201.5 + 63.56, abs=0.01)


@pytest.mark.parametrize("drop_db", [3, 5, 8, 12, 16, 20])
@pytest.mark.parametrize("seed", range(3))
def test_i0_n0_is_within_1_db_and_2_sigma_covers_95_percent(drop_db, seed):
    jammed_reports = select_reports(
        run_monitor(simulate_burst(drop_db, 200, 40, 0, seed=seed, agc=True)), jammed=True
    )
    errors = np.array([report.i0_n0_db for report in jammed_reports]) - convert_drop_to_i0_n0_db(
        drop_db
    )
    assert len(jammed_reports) >= 20
    assert abs(np.median(errors)) <= 1
    assert {report.bound for report in jammed_reports} == {"exact"}
    assert np.mean(abs(errors) <= [2 * report.sigma_db for report in jammed_reports]) >= 0.95


def test_unjammed_band_gives_upper_bound():
    quiet = select_reports(run_monitor(simulate_burst(before=200)[:200]), jammed=False)
    assert {report.bound for report in quiet} == {"upper"}
    assert max(report.i0_n0_db for report in quiet) < 0


def test_denial_gives_a_lower_bound():
    jammed_reports = select_reports(run_monitor(simulate_burst(55, agc=True)), jammed=True)[:20]
    assert {report.bound for report in jammed_reports} == {"lower"}
    assert all(20 < report.i0_n0_db < 55 for report in jammed_reports)


def test_lower_bound_is_at_least_last_measured_drop():
    track = simulate_station(160, agc=False, bands=["L1"])
    phone = replace(track, cn0_dbhz=track.cn0_dbhz - 22)
    level = np.r_[jammer.generate_off_period(100), jammer.generate_ramp(60, 40, 1)]
    jammed_reports = select_reports(
        run_monitor(add_jammer(phone, level, receiver=ReceiverModel(lock_dbhz=12)).to_epochs()),
        jammed=True,
    )
    assert jammed_reports[-1].bound == "lower"
    assert 11 < jammed_reports[-1].i0_n0_db < 22


@pytest.mark.parametrize("with_agc", [True, False])
def test_rss_rises_with_every_step_of_the_real_staircase(data, with_agc):
    steps = measure_staircase_rss(data / "jammed", with_agc)
    assert list(steps) == [-80, -75, -70, -65, -60]
    assert all(np.diff([rss_db for rss_db, _ in steps.values()]) > 0)
