import math

from jamedge.hub.incidents import localization
from jamedge.localizer import Estimate, Jammer
from tests.hub.fleet import RING_M, compute_error_m, create_report, offset_position


def test_non_detections_between_bursts_do_not_move_estimate(fleet):
    start_s = fleet.now_s - 300
    packets = fleet.simulate_jammer(start_s, 20) + fleet.simulate_jammer(start_s + 200, 20)
    for index, offset_m in enumerate(RING_M[:3]):
        non_detections = [
            create_report(start_s + second, offset_position(*offset_m), None)
            for second in range(20, 200, 10)
        ]
        packets += fleet.create_packets(f"d{index}", non_detections)
    fleet.store_packets(packets)
    (incident,) = fleet.get_incidents()
    assert len(incident["jammers"]) == 1
    assert compute_error_m(incident["jammers"][0]) < 100


def test_two_jammers_in_one_incident_are_separated(fleet):
    other_position = offset_position(3500, 0)
    fleet.store_packets(
        fleet.simulate_jammer(fleet.now_s)
        + fleet.simulate_jammer(fleet.now_s, origin=other_position, prefix="e")
    )
    (incident,) = fleet.get_incidents()
    west, east = sorted(incident["jammers"], key=lambda jammer: jammer["lon"])
    assert max(compute_error_m(west), compute_error_m(east, other_position)) < 200


def test_localizer_exception_publishes_incident_as_failed(fleet, monkeypatch):
    monkeypatch.setattr(localization, "find_jammers", lambda _: 1 / 0)
    fleet.store_packets(fleet.simulate_jammer(fleet.now_s))
    assert [incident["jammers"][0]["status"] for incident in fleet.get_incidents()] == ["failed"]


def test_non_finite_estimate_publishes_incident_as_failed(fleet, monkeypatch):
    estimate = Estimate(status="ok", geographic=True, point=(math.nan, 48.0), radius95_m=10.0)
    monkeypatch.setattr(localization, "find_jammers", lambda _: [Jammer(estimate=estimate)])
    fleet.store_packets(fleet.simulate_jammer(fleet.now_s))
    assert [incident["jammers"][0]["status"] for incident in fleet.get_incidents()] == ["failed"]


def test_jammer_without_estimate_omits_localizer_fields(fleet):
    fleet.send_reports("north", create_report(fleet.now_s, None))
    (jammer,) = fleet.get_incidents()[0]["jammers"]
    null_keys = {"lat", "lon", "radius95_m", "region", "track"}
    assert jammer.keys() == null_keys | {"located", "status", "message", "bands"}
    assert {jammer[key] for key in null_keys} == {None}
