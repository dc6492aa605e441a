import random

import pytest

from jamedge.hub.incidents import localization
from jamedge.hub.storage.database import Database
from tests.hub.fleet import (
    Fleet,
    compute_error_m,
    create_report,
    normalize_incidents,
    offset_position,
)


@pytest.mark.parametrize("origin", [(0.0, 180.0), (-45.0, -70.0), (78.2, 15.6)])
def test_incident_is_not_split_at_antimeridian_or_high_latitude(fleet, origin):
    fleet.store_packets(fleet.simulate_jammer(fleet.now_s, origin=origin))
    (incident,) = fleet.get_incidents()
    assert incident["witnesses"] == 7
    assert compute_error_m(incident["jammers"][0], origin) < 150


def test_distance_and_time_separate_incidents_but_band_does_not(fleet):
    start_s = fleet.now_s - 3600
    fleet.store_packets(
        fleet.simulate_jammer(start_s)
        + fleet.simulate_jammer(start_s, band="L5")
        + fleet.simulate_jammer(start_s, origin=offset_position(40_000, 0), prefix="far")
        + fleet.simulate_jammer(start_s + 305)
    )
    incidents = fleet.get_incidents()
    assert sorted(incident["bands"] for incident in incidents) == [["L1"], ["L1"], ["L1", "L5"]]
    for incident in incidents:
        assert [jammer["bands"] for jammer in incident["jammers"]] == [incident["bands"]]


def test_late_report_merges_incidents_and_old_id_still_resolves(any_fleet):
    fleet = any_fleet
    fleet.send_reports("a", create_report(fleet.now_s - 500))
    fleet.send_reports("a", create_report(fleet.now_s))
    second, first = fleet.get_incidents()
    fleet.send_reports("b", create_report(fleet.now_s - 250))
    (merged,) = fleet.get_incidents()
    assert (merged["id"], merged["reports"]) == (first["id"], 3)
    assert fleet.get_incident(second["id"])["id"] == first["id"]
    assert "incident.merged" in fleet.get_event_kinds()


def test_revision_moves_splits_and_withdraws_incidents(any_fleet):
    fleet = any_fleet
    fleet.store_packets(fleet.sign_reports("a", [create_report(fleet.now_s, None)]))
    (unpositioned,) = fleet.get_incidents()
    assert "no position" in unpositioned["jammers"][0]["message"]
    fleet.store_packets(fleet.sign_reports("a", [create_report(fleet.now_s, revision=1)]))
    fleet.send_reports("b", create_report(fleet.now_s))
    assert [(incident["id"], incident["witnesses"]) for incident in fleet.get_incidents()] == [
        (unpositioned["id"], 2)
    ]
    fleet.store_packets(
        fleet.sign_reports(
            "a", [create_report(fleet.now_s, offset_position(0, 30_000), revision=2)]
        )
    )
    assert [incident["confirmed"] for incident in fleet.get_incidents()] == [False, False]
    for name in "ab":
        fleet.store_packets(
            fleet.sign_reports(name, [create_report(fleet.now_s, i0_n0_db=None, revision=3)])
        )
    assert fleet.get_incidents() == []
    assert fleet.get_event_kinds().count("incident.withdrawn") == 2


@pytest.mark.parametrize("seed", range(3))
def test_arrival_order_does_not_change_incidents(tmp_path, seed, monkeypatch):
    def record_input(columns):
        """Publish which reports reached the localizer, and in what order."""
        return [localization._create_unlocated("stub", repr([columns["time_s"], columns["lat"]]))]

    monkeypatch.setattr(localization, "_locate_jammers", record_input)
    rng = random.Random(seed)
    batched, shuffled = (Fleet(Database(tmp_path / name)) for name in "ab")
    uploads = []
    for sequence in range(50):
        time_s, name = batched.now_s - rng.randrange(3000), rng.choice("wxyz")
        i0_n0_db = rng.choice([None, 10, 20])
        for revision in range(rng.choice([1, 2])):
            position = offset_position(rng.uniform(0, 40_000), 0) if rng.random() < 0.9 else None
            report = create_report(time_s, position, i0_n0_db, "L1", sequence, revision=revision)
            uploads.append((name, [report]))
    for name in "wxyz":
        batched.get_enrolment(name), shuffled.get_enrolment(name)
    batched.store_packets(
        [packet for upload in uploads for packet in batched.sign_reports(*upload)]
    )
    for upload in rng.sample(uploads, len(uploads)):
        shuffled.store_packets(shuffled.sign_reports(*upload))
    assert 3 < len(batched.get_incidents()) < 30
    assert normalize_incidents(shuffled.get_incidents()) == normalize_incidents(
        batched.get_incidents()
    )
