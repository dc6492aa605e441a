import pytest

from tests.hub.fleet import JAMMER, create_report, offset_position


@pytest.mark.parametrize(
    ("age_s", "position", "flag"),
    [
        (None, JAMMER, "time"),
        (-86400, JAMMER, "time"),
        (1024 * 7 * 86400, JAMMER, "time"),
        (0, (0.0, 0.0), "position"),
        (0, (91.0, 11.0), "position"),
        (0, (48.0, 200.0), "position"),
    ],
)
def test_implausible_report_is_flagged_and_starts_no_incident(fleet, age_s, position, flag):
    fleet.send_reports(
        "north", create_report(None if age_s is None else fleet.now_s - age_s, position)
    )
    assert [row["flag"] for row in fleet.get_reports()] == [flag]
    assert fleet.get_incidents() == []
    device = fleet.get_devices()["north"]
    assert (device["flagged"], device["lat"]) == (1, None)


def test_position_jump_is_flagged_but_airliner_speed_is_not(fleet):
    flight = [
        create_report(fleet.now_s - 200 + second, offset_position(280 * second, 0), None)
        for second in range(200)
    ]
    flight[0] = create_report(fleet.now_s - 200, offset_position(0, 300_000), None)
    fleet.send_reports("plane", *flight)
    assert [row["flag"] for row in fleet.get_reports()] == ["position"] + [None] * 199


def test_six_year_old_report_is_not_flagged(fleet):
    fleet.send_reports("archive", create_report(fleet.now_s - 6 * 365 * 86400))
    assert [incident["state"] for incident in fleet.get_incidents()] == ["ended"]
