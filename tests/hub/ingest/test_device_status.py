from tests.hub.fleet import create_report


def get_health(fleet):
    return fleet.get_devices()["north"]["health"]


def test_heartbeats_and_recent_reports_set_health(any_fleet):
    fleet = any_fleet
    fleet.get_enrolment("north")
    assert get_health(fleet) == "new"
    fleet.store_packets([fleet.create_heartbeat("north", 1, "starting", dropped=12)])
    assert (get_health(fleet), fleet.get_devices()["north"]["dropped"]) == ("no_signal", 12)
    fleet.send_reports("north", create_report(fleet.now_s))
    fleet.send_reports("north", create_report(fleet.now_s, i0_n0_db=None, band="G1"))
    assert get_health(fleet) == "jammed"
    fleet.send_reports("north", create_report(fleet.now_s + 1, i0_n0_db=None))
    fleet.send_reports("north", create_report(fleet.now_s - 600))  # from the backlog
    assert get_health(fleet) == "clear"


def test_batch_from_several_devices_updates_each(any_fleet):
    fleet = any_fleet
    packets = fleet.create_packets("south", [create_report(fleet.now_s - 5)])
    packets += fleet.create_packets("west", [create_report(None)])
    fleet.store_packets([fleet.create_heartbeat("north", 1), *packets])
    healths = [device["health"] for device in fleet.get_devices().values()]
    assert healths == ["clear", "jammed", "new"]
