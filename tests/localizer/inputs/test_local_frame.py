import numpy as np
import pymap3d
import pytest

from jamedge.localizer import locate
from jamedge.localizer.inputs.local_frame import LocalFrame
from tests.localizer.synthetic_reports import simulate_reports

JAMMER = np.array([120.0, -80.0])


@pytest.mark.parametrize("origin", [(16.0, 69.3), (179.999, -17.0), (0.0, 89.999)])
def test_degrees_give_accurate_estimate_at_date_line_and_pole(origin, rng):
    frame = LocalFrame(geographic=True, origin=origin)
    reports = simulate_reports(200, JAMMER, rng, sigma_db=0.1)
    lon, lat = frame.from_metres(np.column_stack([reports["x_m"], reports["y_m"]])).T
    estimate = locate({"lat": lat, "lon": lon, "rss_db": reports["rss_db"]})
    assert estimate.x_m is None
    assert frame.to_metres(np.array([estimate.lon, estimate.lat])) == pytest.approx(JAMMER, abs=1)


def test_frame_has_wgs84_degree_lengths():
    metres = LocalFrame(geographic=True, origin=(10, 60)).to_metres(
        np.array([[10.01, 60], [10, 60.01]])
    )
    assert np.diag(metres) == pytest.approx([558.00, 1114.12], abs=0.02)


@pytest.mark.parametrize("origin", [(16.0, 69.3), (179.999, -17.0), (-70.0, 0.0), (0.0, 89.999)])
def test_frame_matches_pymap3d_within_two_kilometres(origin, rng):
    enu_m = rng.uniform(-2000, 2000, (100, 2))
    lat, lon, _ = pymap3d.enu2geodetic(*enu_m.T, np.zeros(100), origin[1], origin[0], 0)
    frame, lon_lat = LocalFrame(geographic=True, origin=origin), np.column_stack([lon, lat])
    assert frame.to_metres(lon_lat) == pytest.approx(enu_m, abs=0.02)
    assert frame.from_metres(frame.to_metres(lon_lat)) == pytest.approx(lon_lat, abs=1e-7)
