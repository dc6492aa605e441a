from jamedge.core.backoff import Backoff


def test_delay_doubles_up_to_maximum_and_resets():
    backoff = Backoff(0.5)
    assert [backoff.record_failure(3) for _ in range(5)] == [0.5, 1, 2, 3, 3]
    backoff.reset()
    assert backoff.record_failure(3) == 0.5
