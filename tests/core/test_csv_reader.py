import io
from datetime import UTC, datetime

import numpy as np
import pytest

from jamedge import InputError
from jamedge.core.csv_reader import read_csv

TIME_S = datetime(2024, 9, 13, 13, 30, tzinfo=UTC).timestamp()
DAY_S = 86_400


def parse_times(*cells):
    text = "time;level\n" + "".join(f"{cell};1\n" for cell in cells)
    return read_csv(io.BytesIO(text.encode()), ("time", "level"), {}).parse_times("time").tolist()


@pytest.mark.parametrize(
    "cell",
    [
        "2024-09-13T13:30:00Z",
        "2024-09-13 15:30:00+02:00",
        "2024-09-13 13:30:00 UTC",
        "1726234200",
        "1726234200000",
        "2024/09/13 13:30",
        "2024-9-13 1:30:00 PM",
        "13.09.2024 13:30:00",
        "13/09/24 13:30",
        "9/13/2024 1:30 PM",
        "13-09-2024 13:30",
        "13 Sep 2024 13:30 UTC",
        "Sep 13, 2024, 1:30 pm",
        "13/09/2024 15:30:00+02:00",
    ],
)
def test_each_time_format_gives_same_instant(cell):
    assert parse_times(cell) == [TIME_S]


@pytest.mark.parametrize(
    "cells",
    [
        ("10/09/2024 13:30", "13/09/2024 13:30"),
        ("9/10/2024 13:30", "9/13/2024 13:30"),
        ("2024/09/10 13:30", "13/09/2024 13:30"),
    ],
)
def test_one_unambiguous_date_sets_field_order_of_column(cells):
    assert parse_times(*cells) == [TIME_S - 3 * DAY_S, TIME_S]


def test_dotted_date_is_day_first():
    assert parse_times("10.09.2024 13:30") == [TIME_S - 3 * DAY_S]


def test_blank_time_is_nan():
    assert np.isnan(parse_times("13/09/2024 13:30", "")).tolist() == [False, True]


def test_ambiguous_field_order_error_names_row():
    with pytest.raises(InputError, match=r"row 3: .*day or month first"):
        parse_times("09/09/2024 13:30", "10/09/2024 13:30")


@pytest.mark.parametrize(
    "cell",
    [
        "09/14/2024 13:30",  # contradicts the first row's order
        "13:30:00",
        "13/09/2024",
        "Sep 2024 13:30",
        "13 September 13:30",
        "24-09-13 13:30",
        "13/09/2024 13:30 CST",
        "13/09/2024 13:30 GMT+2",
        "31/02/2024 13:30",
        "13/09/2024 25:30",
        "13/09/99999999999999999999 13:30",
    ],
)
def test_incomplete_or_contradictory_time_error_names_row(cell):
    with pytest.raises(InputError, match=r"row 3: time is .*not a time like"):
        parse_times("13/09/2024 13:30", cell)


def test_names_in_legacy_encoding_stay_distinct():
    content = "device,level\r\nJärvi,1\r\nJörvi,2\r\n".encode("cp1252")
    table = read_csv(io.BytesIO(content), ("device", "level"), {})
    assert len(set(table.get_texts("device"))) == 2
