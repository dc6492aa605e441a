from jamedge.hub.ingest.packet_store import store_packets
from tests.hub.fleet import DAY_S, create_report


def test_live_incident_is_updated_before_archive_backlog(fleet, monkeypatch):
    fleet.send_reports("north", create_report(fleet.now_s - 9))
    monkeypatch.setattr("jamedge.hub.incidents.updater._QUEUE_TIME_BUDGET_S", 0)
    archive = [create_report(fleet.now_s - day * DAY_S) for day in range(1, 50)]
    store_packets(
        fleet.database, fleet.create_packets("north", [*archive, create_report(fleet.now_s)])
    )
    fleet.updater.run_once(update_interval_s=0)
    assert [incident["reports"] for incident in fleet.get_incidents()] == [2, 1]
