import time

from jamedge.hub.incidents.timeouts import TimeoutChecker
from tests.hub.fleet import create_report


def test_overdue_device_emits_one_event_and_stays_offline_after_replay(any_fleet):
    fleet = any_fleet
    old_packets = [fleet.create_heartbeat("north", 5, boot_id=boot_id) for boot_id in (1, 2)]
    old_packets += fleet.create_packets("north", [create_report(fleet.now_s - 1000, i0_n0_db=None)])
    fleet.store_packets(old_packets, now_s=fleet.now_s - 1000)
    for _ in range(2):
        fleet.timeout_checker.check_timeouts(time.time() + 91)
        assert fleet.get_devices()["north"]["health"] == "quiet"
        assert fleet.get_event_kinds() == ["device.quiet"]
        fleet.store_packets(old_packets)
    fleet.store_packets([fleet.create_heartbeat("north", 6, boot_id=2)])
    fleet.timeout_checker.check_timeouts()
    assert fleet.get_devices()["north"]["health"] == "clear"
    assert fleet.get_event_kinds() == ["device.quiet", "device.back"]


def test_restarted_hub_waits_full_timeout_before_offline_event(fleet):
    fleet.store_packets([fleet.create_heartbeat("north", 5)], now_s=fleet.now_s - 1000)
    TimeoutChecker(fleet.database).check_timeouts(time.time() + 60)
    assert fleet.get_event_kinds() == []
