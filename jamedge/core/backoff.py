"""Exponential back-off between retries."""


class Backoff:
    """A delay that starts at `initial_s` and doubles after each failure."""

    def __init__(self, initial_s: float) -> None:
        self._initial_s = initial_s
        self._delay_s = 0.0

    def record_failure(self, max_delay_s: float) -> float:
        """Return the delay before the next attempt, which is at most `max_delay_s`."""
        self._delay_s = min(max(2 * self._delay_s, self._initial_s), max_delay_s)
        return self._delay_s

    def reset(self) -> None:
        """Return to the initial delay, after a success."""
        self._delay_s = 0.0
