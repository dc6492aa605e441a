from jamedge.simulate.recording_matrix import RecordingMatrix
from tests.detector.scenes import simulate_station


def test_duty_cycled_matrix_round_trips_through_epochs():
    matrix = simulate_station(50, agc=True).apply_duty_cycle(5, 3)
    assert RecordingMatrix.from_epochs(matrix.to_epochs()).to_epochs() == matrix.to_epochs()
