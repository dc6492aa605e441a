import numpy as np
from jamedge_export.datasets.recordings import Recording
from jamedge_export.detector.calibration import find_lowest_threshold

from tests.detector.scenes import simulate_station


def test_lowest_threshold_within_the_false_alarm_rate_is_selected():
    epochs = simulate_station(3600, bands=["L1"]).to_epochs()
    recording = Recording(name="hour", source="hour", epochs=epochs)
    scores = np.zeros(3600)
    scores[[100, 200, 300]] = 3, 5, 7
    selected, counts = find_lowest_threshold(
        [recording], lambda _, threshold: scores >= threshold, [2, 4, 6, 8], 2.0
    )
    assert (selected, counts.false_alarm_count) == (4, 2)
