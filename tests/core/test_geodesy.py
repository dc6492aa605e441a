import pymap3d
import pytest
from hypothesis import given
from hypothesis import strategies as st

from jamedge.core.geodesy import convert_ecef_to_fix


@given(
    st.floats(-89.9, 89.9), st.floats(0.001, 179.9), st.sampled_from([-1, 1]), st.floats(-400, 9e3)
)
def test_ecef_conversion_agrees_with_pymap3d_to_a_millimetre(lat, lon, sign, height_m):
    fix = convert_ecef_to_fix(*pymap3d.geodetic2ecef(lat, sign * lon, height_m), None)
    assert (fix.lat, fix.lon) == pytest.approx((lat, sign * lon), abs=1e-8)


def test_ecef_origin_is_no_fix():
    assert convert_ecef_to_fix(0.0, 0.0, 0.0, None) is None
