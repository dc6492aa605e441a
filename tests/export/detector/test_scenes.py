import numpy as np
from jamedge_export.detector.scenes import split_at_restarts

from tests.detector.scenes import simulate_station


def test_restart_and_subsequent_acquisition_are_removed():
    matrix = simulate_station(300, bands=["L1"])
    matrix.cn0_dbhz[100:120] = np.nan
    matrix.cn0_dbhz[120:140, 3:] = np.nan
    assert [len(segment) for segment in split_at_restarts(matrix)] == [100, 160]


def test_30_s_output_interval_is_not_a_restart():
    matrix = simulate_station(601).apply_duty_cycle(30)
    assert [len(segment) for segment in split_at_restarts(matrix)] == [601]
