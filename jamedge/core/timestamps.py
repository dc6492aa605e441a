"""Formatting and parsing of timestamps. All are UTC unless the text gives an offset."""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, time
from functools import lru_cache
from typing import Literal, overload

TIME_FORMAT_HINT = "a time like 2024-09-10T12:30:00Z"

_UNIX_TIME = re.compile(r"\d+([.,]\d*)?")
_MAX_UNIX_S = 2.5e11  # near the year 9999; a larger number is in milliseconds
_DATE_AND_TIME = re.compile(r"(.{6,40}?),? +(\d{1,2}:\d\d.{0,20})")
_YEAR_LAST_DATE = re.compile(r"(\d{1,2})([./-])(\d{1,2})\2(\d+)")

Precision = Literal["seconds", "milliseconds"]


@overload
def format_time(instant: datetime | float, precision: Precision = ...) -> str: ...
@overload
def format_time(instant: None, precision: Precision = ...) -> None: ...
def format_time(instant: datetime | float | None, precision: Precision = "seconds") -> str | None:
    """Format an aware datetime or Unix seconds as ISO 8601 in UTC, truncated to `precision`."""
    if instant is None:
        return None
    if isinstance(instant, datetime):
        utc = instant.astimezone(UTC)
    else:
        utc = datetime.fromtimestamp(instant, UTC)
    return utc.isoformat("T", precision).removesuffix("+00:00") + "Z"


def parse_standard_time(text: str) -> float:
    """Return Unix seconds from ISO 8601, or from Unix seconds or milliseconds.

    Raises:
        ValueError: `text` is none of these.
    """
    if _UNIX_TIME.fullmatch(text):
        number = float(text.replace(",", "."))
        return number if number < _MAX_UNIX_S else number / 1000
    return _convert_to_unix_s(datetime.fromisoformat(text.upper().removesuffix(" UTC")))


def is_date_order_ambiguous(text: str) -> bool:
    """Return whether `text` starts with a date whose day and month could be exchanged."""
    fields = _YEAR_LAST_DATE.match(text)
    return bool(fields and int(fields[1]) != int(fields[3]) and infer_day_first([text]) is None)


def infer_day_first(texts: Iterable[str]) -> bool | None:
    """Return whether numeric dates put the day first, or None if none of `texts` shows it."""
    for fields in filter(None, map(_YEAR_LAST_DATE.match, texts)):
        if fields[2] == "." or int(fields[1]) > 12:  # no locale writes month.day.year
            return True
        if int(fields[3]) > 12:
            return False
    return None


def parse_localized_time(text: str, day_first: bool) -> float:
    """Return Unix seconds from a date and a time of day, such as "10/09/2024 1:30 PM".

    Raises:
        ValueError: `text` is incomplete, contradicts `day_first` or names a local time zone.
    """
    parts = _DATE_AND_TIME.fullmatch(text)
    if parts is None:
        raise ValueError(f"{text!r} is not a date and a time of day")
    try:
        instant = datetime.combine(_parse_date(parts[1], day_first), _parse_time_of_day(parts[2]))
    except OverflowError as error:
        raise ValueError(f"{text!r} is out of range") from error
    return _convert_to_unix_s(instant)


def _convert_to_unix_s(instant: datetime) -> float:
    return instant.replace(tzinfo=instant.tzinfo or UTC).timestamp()


@lru_cache(maxsize=1024)
def _parse_date(text: str, day_first: bool) -> date:
    from dateutil.parser import parse  # 20 ms, which ISO 8601 input does not need

    fields = _YEAR_LAST_DATE.fullmatch(text)
    # dateutil fills missing fields from `default`, so two defaults expose an incomplete date.
    parsed, other = (
        parse(text, dayfirst=day_first and fields is not None, default=default).date()
        for default in (datetime(2000, 1, 1), datetime(2004, 3, 3))
    )
    # It also exchanges day and month silently where the requested order is impossible.
    is_exchanged = fields and parsed.day != int(fields[1 if day_first else 3])
    may_be_year_first = fields and fields[2] == "-" and len(fields[4]) != 4
    if parsed != other or is_exchanged or may_be_year_first:
        raise ValueError(f"{text!r} is incomplete or has an unknown field order")
    return parsed


def _parse_time_of_day(text: str) -> time:
    if text[-1].isdigit():  # no AM, PM or zone name: 100 times faster than dateutil
        with suppress(ValueError):
            return time.fromisoformat(text)
    from dateutil.parser import parse

    return parse(text, tzinfos=_resolve_time_zone).timetz()


def _resolve_time_zone(name: str | None, offset_s: int | None) -> int | None:
    # Abbreviations such as CST are not unique, and dateutil inverts the sign of "GMT+2".
    if name not in (None, "UTC", "GMT", "Z") or offset_s:
        raise ValueError(f"time zone {name or offset_s} is ambiguous")
    return offset_s
