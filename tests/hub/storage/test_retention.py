from jamedge.hub.storage.retention import delete_expired
from tests.hub.fleet import DAY_S, create_report


def test_retention_deletes_only_when_time_and_arrival_precede_cutoff(any_fleet):
    fleet = any_fleet
    past_s = fleet.now_s - 40 * DAY_S
    fleet.send_reports(
        "old", create_report(past_s), create_report(past_s + 3650 * DAY_S), now_s=past_s
    )
    fleet.send_reports("imported", create_report(past_s - DAY_S))
    fleet.send_reports("new", create_report(fleet.now_s), create_report(fleet.now_s + 3650 * DAY_S))
    assert not delete_expired(fleet.database, fleet.now_s - 30 * DAY_S)
    assert [row["device"] for row in fleet.get_reports()] == ["imported", "new", "new"]
    fleet.timeout_checker.check_timeouts(fleet.now_s + DAY_S)
    delete_expired(fleet.database, fleet.now_s + DAY_S)
    assert (fleet.get_reports(), fleet.get_incidents(), fleet.get_event_kinds()) == ([], [], [])
    assert fleet.get_devices()["new"]["lat"] is None
