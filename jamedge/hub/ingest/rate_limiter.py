"""Token-bucket rate limiting."""

import time
from collections.abc import Hashable

_MAX_SENDERS = 100_000


class RateLimiter:
    """A token bucket for each sender, with a capacity of `tokens_per_s` * `burst_s`.

    One request may overdraw the bucket, so a request larger than the capacity can still pass.
    """

    def __init__(self, tokens_per_s: float, burst_s: float) -> None:
        self._tokens_per_s = tokens_per_s
        self._burst_s = burst_s
        self._refill_times_s: dict[Hashable, float] = {}  # when each bucket is full again

    def is_exhausted(self, sender: Hashable) -> bool:
        """Return whether the bucket of `sender` is empty."""
        return self._refill_times_s.get(sender, 0.0) > time.monotonic() + self._burst_s

    def consume_tokens(self, sender: Hashable, token_count: float) -> None:
        """Remove `token_count` tokens from the bucket of `sender`."""
        start_s = max(self._refill_times_s.get(sender, 0.0), time.monotonic())
        if len(self._refill_times_s) >= _MAX_SENDERS:
            self._refill_times_s.clear()
        self._refill_times_s[sender] = start_s + token_count / self._tokens_per_s
