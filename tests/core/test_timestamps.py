from datetime import datetime

import pytest

from jamedge.core.timestamps import format_time


@pytest.mark.parametrize(
    "instant", [1_726_234_200.75, datetime.fromisoformat("2024-09-13T15:30:00.75+02:00")]
)
def test_time_is_formatted_in_utc_and_truncated(instant):
    assert format_time(instant) == "2024-09-13T13:30:00Z"
    assert format_time(instant, "milliseconds") == "2024-09-13T13:30:00.750Z"


def test_only_none_formats_as_none():
    assert (format_time(None), format_time(0)) == (None, "1970-01-01T00:00:00Z")
