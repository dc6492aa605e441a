from tests.hub.fleet import DAY_S, compute_error_m, create_report


def test_late_devices_confirm_and_locate_incident(any_fleet):
    fleet = any_fleet
    fleet.store_packets(fleet.simulate_jammer(fleet.now_s - 60, indices=[0]))
    (unconfirmed,) = fleet.get_incidents()
    assert (unconfirmed["confirmed"], unconfirmed["jammers"][0]["located"]) == (False, False)
    fleet.store_packets(fleet.simulate_jammer(fleet.now_s - 90, 35, indices=range(1, 7)))
    (incident,) = fleet.get_incidents()
    assert incident["id"] == unconfirmed["id"]
    assert (incident["confirmed"], incident["witnesses"]) == (True, 7)
    assert incident["start"] < unconfirmed["start"]
    assert compute_error_m(incident["jammers"][0]) < min(150, incident["jammers"][0]["radius95_m"])
    fleet.timeout_checker.check_timeouts(fleet.now_s + 200)
    assert fleet.get_event_kinds() == ["incident.started", "incident.confirmed", "incident.located"]
    for _ in range(2):
        fleet.timeout_checker.check_timeouts(fleet.now_s + 250)
    assert fleet.get_event_kinds()[3:] == ["incident.ended"]


def test_new_device_after_end_emits_updated_event(fleet):
    fleet.store_packets(fleet.simulate_jammer(fleet.now_s - DAY_S, indices=range(6)))
    fleet.timeout_checker.check_timeouts()
    fleet.store_packets(fleet.simulate_jammer(fleet.now_s - DAY_S, indices=[6]))
    assert fleet.get_event_kinds()[-2:] == ["incident.ended", "incident.updated"]


def test_only_removal_events_have_merged_into(fleet):
    for age_s in (500, 0, 250):
        fleet.send_reports("north", create_report(fleet.now_s - age_s))
    revisions = [
        create_report(fleet.now_s, i0_n0_db=None, sequence=sequence, revision=1)
        for sequence in range(3)
    ]
    fleet.store_packets(fleet.sign_reports("north", revisions))
    merged_into_by_kind = {
        event["kind"]: event["incident"]["merged_into"]
        for event in fleet.get_events()
        if "merged_into" in event["incident"]
    }
    assert merged_into_by_kind == {"incident.merged": 1, "incident.withdrawn": None}
