from tests.hub.fleet import create_report, offset_position
from tests.services import wait_until


def test_standalone_page_omits_other_devices_and_later_positions(served_fleet):
    fleet = served_fleet
    later_position = fleet.create_packets(
        "d0", [create_report(fleet.now_s, (12.345678, 5.0), None)]
    )
    other_device = fleet.create_packets(
        "bystander", [create_report(fleet.now_s - 598, offset_position(90_000, 0), None)]
    )
    fleet.post_packets(fleet.simulate_jammer(fleet.now_s - 600) + later_position + other_device)
    wait_until(fleet.get_incidents)
    page = fleet.client.get("/v1/incidents/1.html").text
    assert ['"d0"' in page, "bystander" in page, "12.345678" in page] == [True, False, False]
