from jamedge.hub.incidents import report_sampling
from tests.hub.fleet import (
    DAY_S,
    compute_error_m,
    create_report,
    normalize_incidents,
    offset_position,
)


def test_only_unflagged_report_within_incident_changes_estimate(fleet):
    nearby_position = offset_position(150, 100)
    fleet.store_packets(fleet.simulate_jammer(fleet.now_s - 100, 30, indices=range(3)))
    initial_incidents = normalize_incidents(fleet.get_incidents())
    fleet.send_reports("early", create_report(fleet.now_s - 101, nearby_position, None))
    fleet.store_packets([fleet.create_heartbeat("early", 1)])
    fleet.send_reports(
        "flagged",
        create_report(fleet.now_s + DAY_S, nearby_position, 60),
        create_report(fleet.now_s - 90, (0.0, 0.0), 60),
    )
    assert normalize_incidents(fleet.get_incidents()) == initial_incidents
    fleet.send_reports("concurrent", create_report(fleet.now_s - 90, nearby_position, None))
    (incident,) = fleet.get_incidents()
    assert incident["witnesses"] == 3
    assert incident["jammers"] != initial_incidents[0]["jammers"]


def test_long_incident_is_sampled_and_keeps_sparse_device(any_fleet, monkeypatch):
    fleet = any_fleet
    monkeypatch.setattr(report_sampling, "MAX_SAMPLED_REPORTS", 300)
    start_s = fleet.now_s - 1000
    fleet.store_packets(
        fleet.simulate_jammer(start_s, 700, range(6)) + fleet.simulate_jammer(start_s, 1, [6])
    )
    (incident,) = fleet.get_incidents()
    assert incident["reports"] == 4201
    assert compute_error_m(incident["jammers"][0]) < 150
    samples = fleet.get_incident(incident["id"])["samples"]
    assert len(samples) < 350
    assert len({sample["device"] for sample in samples}) == 7
