from datetime import UTC, datetime

import numpy as np
import pandas as pd
import pytest

import jamedge
from jamedge import InputError
from jamedge.localizer import locate
from jamedge.localizer.inputs.local_frame import LocalFrame
from tests.localizer.synthetic_reports import create_report, simulate_levels, simulate_reports

JAMMER = np.array([120.0, -80.0])


def test_later_revision_replaces_earlier_report(rng):
    def create_revision(i, lat, lon, rss_db, revision=0):
        return create_report(f"d{i}", lat, lon, rss_db, i0_n0_db=9.0, sequence=1, revision=revision)

    xy, frame = rng.uniform(-400, 400, (30, 2)), LocalFrame(geographic=True, origin=(16, 69))
    rows = zip(frame.from_metres(xy), simulate_levels(xy, (0, 0), rng, 0.5), strict=True)
    reports = [create_revision(i, lat, lon, level, 1) for i, ((lon, lat), level) in enumerate(rows)]
    stale = [report._replace(lat=report.lat + 0.01, revision=0) for report in reports]
    estimate = locate([*reports, *stale, create_revision(99, None, None, -50.0)])
    assert (estimate.witnesses, estimate.devices) == (30, 30)
    assert np.hypot(*frame.to_metres(np.array(estimate.point))) < 15


@pytest.mark.parametrize("nullable", [False, True])
@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("device", "a"),
        ("device", 7),
        ("bound", "exact"),
        ("band", ""),
        ("time", "2024-09-10T12:30:00Z"),
        ("time", datetime(2024, 9, 10, tzinfo=UTC)),
    ],
)
def test_missing_data_frame_cells_are_ignored(name, value, nullable, rng):
    reports = simulate_reports(200, JAMMER, rng)
    frame = pd.DataFrame(reports | {name: pd.Series([value])}, index=range(200))
    estimate = locate(frame.convert_dtypes() if nullable else frame)
    assert estimate.devices == 200
    assert estimate.point == pytest.approx(locate(reports).point)


@pytest.mark.parametrize(("name", "valid"), [("bound", "exact"), ("time", "2024-09-10T12:30:00Z")])
def test_unparsable_text_raises_error_with_report_number(name, valid, rng):
    with pytest.raises(jamedge.InputError, match=f"report 3: {name} is 'soon'"):
        locate(simulate_reports(4, JAMMER, rng) | {name: [valid, valid, "soon", "soon"]})


@pytest.mark.parametrize(
    ("reports", "cause"),
    [
        ({"lat": [1], "rss_db": [1]}, "no column lon"),
        ({"lat": [1, 91], "lon": [1, 1], "rss_db": [1, 1]}, "report 2: lat is 91"),
        ({"lat": [1], "lon": [1, 1], "rss_db": [1, 1]}, "column lat has 1 values"),
        ({"lat": [1], "lon": [1], "rss_db": [np.inf]}, "rss_db is inf"),
        ("reports.csv", "Report objects, or columns"),
    ],
)
def test_invalid_input_raises_error_with_cause(reports, cause):
    with pytest.raises(InputError, match=cause):
        locate(reports)
