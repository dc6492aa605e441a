"""The host's time, for reports that are created before the receiver has a date."""

import sys
from datetime import UTC, datetime

_TIME_ERROR = 5  # adjtimex(2): the clock is not synchronised
_TIMEX_BYTES = 512  # exceeds the size of struct timex on every platform


def get_synchronised_time() -> datetime | None:
    """Return the host's time, or None if Linux reports that no time server has set it.

    A Raspberry Pi's unsynchronised clock can be wrong by hours or years.
    """
    if sys.platform == "linux":
        import ctypes

        # A zeroed structure queries the state and changes nothing.
        clock_state = ctypes.CDLL(None).adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES))
        if clock_state in (-1, _TIME_ERROR):
            return None
    return datetime.now(UTC).replace(microsecond=0)
