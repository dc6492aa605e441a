"""Resolution of UTC from the times of day and of week in a receiver's messages."""

from jamedge.formats.gnss_time import (
    DAY_S,
    LATEST_LEAP_S,
    align_time_of_day,
    compute_midnight_s,
    get_leap_seconds,
)

# Each clock is interpreted as a time of day. The last three are related to the others only by an
# estimated offset: GLONASS differs by leap seconds that may be unknown, some casters put GPS time
# in the BeiDou field, and a logging host has latency, with too much jitter for any comparison.
MEASUREMENT_CLOCK, SOLUTION_CLOCK, UTC_CLOCK, GLONASS_CLOCK, BEIDOU_CLOCK, HOST_CLOCK = range(6)
_GPS_CLOCKS = (MEASUREMENT_CLOCK, SOLUTION_CLOCK, BEIDOU_CLOCK)

_SAME_CLOCK_TOLERANCE_S = 0.004  # between two timestamps of one clock in one cycle
_MIN_HOST_GAP_S = 0.4  # between the last message of a cycle and the first of the next
_MAX_STEERING_S = 0.03  # between the measurement time and the solution time
_LEAP_MISMATCH_S = 1.5  # a larger difference between two clocks is due to leap seconds
_RESTART_JUMP_S = 60.0
# Without a fix, a date comes either from a battery-backed clock or from a firmware default, such
# as 1980, 1999 or 2006. Dates after the 2019 week rollover are assumed to be from the clock.
_MIN_DATE_WITHOUT_FIX_S = compute_midnight_s(2019, 4, 8)

Timestamps = dict[int, float]  # of one cycle, by clock


class TimeResolver:
    """Tracks the date, the leap seconds and the offsets between clocks."""

    def __init__(self) -> None:
        self.date_s: float | None = None  # a recent UTC instant, which supplies the date
        self.reported_leap_s: int | None = None
        self.clock_s: float | None = None  # the UTC time of day, unwrapped at midnight
        self._last_fix_s = self._last_host_s = 0.0
        # Each clock minus UTC, excluding the leap seconds of GPS clocks.
        self._offsets_s = {MEASUREMENT_CLOCK: 0.0, SOLUTION_CLOCK: 0.0, UTC_CLOCK: 0.0}

    def set_date(self, unix_s: float, has_fix: bool) -> None:
        """Set the date from a message with no validity flag, or clear it if it is implausible."""
        if has_fix:
            self._last_fix_s = unix_s
        is_plausible = unix_s >= _MIN_DATE_WITHOUT_FIX_S or abs(unix_s - self._last_fix_s) < DAY_S
        self.date_s = unix_s if is_plausible else None

    def invalidate_date(self, time_of_day_s: float) -> None:
        """Handle a message without a date: clear the date if a time jump indicates a restart."""
        if (
            self.date_s is not None
            and abs(align_time_of_day(time_of_day_s - self.date_s, 0)) > _RESTART_JUMP_S
        ):
            self.date_s = None

    def is_new_cycle(self, timestamps: Timestamps, clock: int, time_s: float) -> bool:
        """Return whether `time_s` is another instant than the current cycle's `timestamps`."""
        if clock == HOST_CLOCK:
            has_gap, self._last_host_s = abs(time_s - self._last_host_s) > _MIN_HOST_GAP_S, time_s
            return has_gap
        if clock in timestamps:
            return abs(time_s - timestamps[clock]) > _SAME_CLOCK_TOLERANCE_S
        other_clock = min(timestamps, default=HOST_CLOCK)
        if (
            other_clock == HOST_CLOCK
            or clock not in self._offsets_s
            or other_clock not in self._offsets_s
        ):
            return False
        other_utc_s = self._convert_to_utc(other_clock, timestamps[other_clock])
        difference_s = self._convert_to_utc(clock, time_s) - other_utc_s
        return _MAX_STEERING_S < abs(align_time_of_day(difference_s, 0)) < _LEAP_MISMATCH_S

    def resolve_time(self, timestamps: Timestamps, preferred_clock: int | None) -> float | None:
        """Advance `clock_s` to `timestamps`. Return Unix seconds, or None without a date."""
        clock = (
            preferred_clock
            if preferred_clock is not None and preferred_clock in timestamps
            else min(timestamps)
        )
        if HOST_CLOCK in timestamps and self.date_s is None:
            clock = HOST_CLOCK
        time_s = self._convert_to_utc(clock, timestamps[clock])
        self.clock_s = align_time_of_day(time_s, self.clock_s or time_s % DAY_S)
        if clock == HOST_CLOCK:
            return time_s
        if self.date_s is not None:
            self.date_s = time_s = align_time_of_day(time_s, self.date_s)
        for other_clock, other_s in timestamps.items():
            if clock <= UTC_CLOCK < other_clock:
                error_s = self._convert_to_utc(other_clock, other_s) - time_s
                error_s = error_s if other_clock == HOST_CLOCK else align_time_of_day(error_s, 0)
                self._offsets_s[other_clock] = self._offsets_s.get(other_clock, 0.0) + error_s
        return self.date_s

    def _convert_to_utc(self, clock: int, time_s: float) -> float:
        time_s -= self._offsets_s.get(clock, 0.0)
        if clock not in _GPS_CLOCKS:
            return time_s
        if self.reported_leap_s is not None:
            return time_s - self.reported_leap_s
        if self.date_s is None:
            return time_s - LATEST_LEAP_S
        return time_s - get_leap_seconds(align_time_of_day(time_s, self.date_s))
