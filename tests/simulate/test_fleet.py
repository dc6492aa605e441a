import pytest

from jamedge.simulate.fleet import Airfield


def test_station_offsets_convert_to_wgs84_positions():
    receivers = {receiver.name: receiver for receiver in Airfield().simulate_receivers(10**9)}
    # 1400 m west and 780 m north of 56.30 N, 9.62 E, where a degree is 61.90 km and 111.35 km.
    village = receivers["village"].surveyed_position
    assert (village.lat, village.lon) == pytest.approx((56.30700, 9.59738), abs=1e-5)
    assert receivers["patrol-car"].surveyed_position is None
