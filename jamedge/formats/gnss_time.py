"""Conversions between GNSS time scales and UTC, all as Unix seconds."""

from bisect import bisect_right
from datetime import date
from functools import lru_cache

DAY_S = 86_400
WEEK_S = 7 * DAY_S
GPS_EPOCH_S = 315_964_800  # 1980-01-06
GPS_MINUS_BDT_S = 14


@lru_cache(maxsize=8)
def compute_midnight_s(year: int, month: int, day: int) -> int:
    """Return the Unix seconds of a date's 00:00. An invalid date raises `ValueError`."""
    return (date(year, month, day) - date(1970, 1, 1)).days * DAY_S


def expand_year(year: int) -> int:
    """Convert a two-digit year to 1980 to 2079."""
    return year if year >= 100 else year + (1900 if year >= 80 else 2000)


# The months (YYYYMM) that began just after a leap second, from IERS Bulletin C.
_LEAP_MONTHS = (
    *(198107, 198207, 198307, 198507, 198801, 199001, 199101, 199207, 199307),
    *(199407, 199601, 199707, 199901, 200601, 200901, 201207, 201507, 201701),
)
# The instants of those leap seconds in GPS time.
_LEAP_TIMES_S = [
    compute_midnight_s(*divmod(month, 100), 1) + count
    for count, month in enumerate(_LEAP_MONTHS, 1)
]
LATEST_LEAP_S = len(_LEAP_TIMES_S)


def get_leap_seconds(gps_s: float) -> int:
    """Return GPS time minus UTC at `gps_s`, a GPS date and time counted as Unix seconds."""
    return bisect_right(_LEAP_TIMES_S, gps_s)


def convert_utc_to_gps(unix_s: float) -> float:
    """Return the GPS date and time of `unix_s`, counted as Unix seconds."""
    return unix_s + get_leap_seconds(unix_s + get_leap_seconds(unix_s))


def align_time_of_day(time_of_day_s: float, reference_s: float) -> float:
    """Shift `time_of_day_s` by whole days to within 12 hours of `reference_s`."""
    return time_of_day_s + (reference_s - time_of_day_s + DAY_S / 2) // DAY_S * DAY_S
