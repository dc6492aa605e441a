"""Hub databases as 9cb1f6f wrote them, served by `jamedge hub` and read through the HTTP API."""

import base64
import json
import sqlite3
import time
from contextlib import closing

import pytest

from jamedge.report.enrolment import Enrolment
from jamedge.report.packet import encode
from tests.released import inputs, support

RESPONSES = support.load_json("hub/responses.json")


def select_released_keys(actual, expected):
    """Remove from `actual` the JSON keys that `expected` lacks: a later version may add keys."""
    if isinstance(actual, dict) and isinstance(expected, dict):
        keys = actual.keys() & expected.keys()
        return {key: select_released_keys(actual[key], expected[key]) for key in keys}
    if isinstance(actual, list) and isinstance(expected, list) and len(actual) == len(expected):
        return list(map(select_released_keys, actual, expected))
    return actual


def normalize_response(route, response):
    """Blank the request time and the hub version, and sort rows whose order is unspecified."""
    if route.endswith(".csv"):
        header, *rows = response.splitlines()
        return [header, *sorted(rows)]
    if route == "reports":
        return sorted(response, key=lambda report: (report["device"], report["sequence"]))
    if route in ("devices", "status"):
        variable_keys = ("as_of", "time", "version")
        return {key: None if key in variable_keys else value for key, value in response.items()}
    return response


def upload_report(hub, device_id, key, report):
    return hub.upload_packets(encode([report], device_id, key)[0])[0]


@pytest.mark.parametrize("route", RESPONSES)
def test_stored_database_gives_released_response(unchanged_hub, route):
    body = unchanged_hub.get_bytes(f"/v1/{route}").decode()
    actual = normalize_response(route, body if route.endswith(".csv") else json.loads(body))
    expected = normalize_response(route, RESPONSES[route])
    assert select_released_keys(actual, expected) == expected


def test_stored_user_logs_in_only_with_stored_password(unchanged_hub):
    def get_status_code(password):
        credentials = base64.b64encode(f"operator:{password}".encode()).decode()
        headers = {"Authorization": f"Basic {credentials}"}
        return unchanged_hub.send_request("GET", "/v1/devices", headers=headers)[0]

    assert get_status_code(unchanged_hub.password) == 200
    assert get_status_code("incorrect") == 401
    assert unchanged_hub.send_request("GET", "/v1/devices")[0] == 401


def test_stored_device_upload_extends_stored_incident(hub, load_enrolment_text):
    enrolment = Enrolment.from_toml(load_enrolment_text("receiver-2"))
    stored = RESPONSES["incidents/1"]
    # The report is in the next 5-minute interval, so the stored aggregates must be reused.
    report = inputs.create_report(inputs.START_S + 301, sequence=10)
    assert upload_report(hub, enrolment.device_id, enrolment.key, report) == 200

    def get_extended_incident():
        incident = hub.get_json("/v1/incidents/1")
        return incident if incident["end"] == "2026-01-01T00:05:01Z" else None

    incident = support.wait_until(get_extended_incident, "update of incident 1")
    assert (incident["id"], incident["start"]) == (1, stored["start"])
    assert incident["revision"] > stored["revision"]
    assert incident["reports"] > stored["reports"]
    assert incident["witnesses"] >= stored["witnesses"]


def test_stored_heartbeat_replay_does_not_change_last_seen(hub):
    assert hub.upload_packets((support.FIXTURES / "hub/heartbeat.packets").read_bytes())[0] == 200
    (stored,) = [row for row in RESPONSES["devices"]["devices"] if row["name"] == "receiver-1"]
    device = hub.get_device("receiver-1")
    assert (device["health"], device["last_seen"]) == ("quiet", stored["last_seen"])


def test_stored_revoked_device_is_denied(hub, load_enrolment_text):
    enrolment = Enrolment.from_toml(load_enrolment_text("revoked"))
    assert upload_report(hub, enrolment.device_id, enrolment.key, inputs.create_report()) == 403


@pytest.fixture(scope="module")
def recorded_hub(released_directory, tmp_path_factory):
    directory = tmp_path_factory.mktemp("recorded") / "hub"
    with support.start_hub(support.copy_writable(released_directory / "hub", directory)) as hub:
        yield hub


@pytest.fixture(scope="module")
def query_recorded(released_directory):
    """Return a function that runs SQL on the original database, which is never migrated."""
    uri = f"{(released_directory / 'hub/hub.sqlite').resolve().as_uri()}?immutable=1"
    with closing(sqlite3.connect(uri, uri=True)) as connection:
        connection.row_factory = sqlite3.Row
        yield lambda sql: [dict(row) for row in connection.execute(sql)]


def format_time(time_s):
    return time_s and f"{inputs.to_datetime(time_s):%Y-%m-%dT%H:%M:%SZ}"


def test_recorded_database_serves_every_report(recorded_hub, query_recorded):
    expected = query_recorded(
        "SELECT reports.*, time_s AS time FROM reports JOIN devices ON id = device_id"
    )
    actual = recorded_hub.get_reports("north") + recorded_hub.get_reports("samsung-driveby")
    assert len(actual) == 1579
    assert support.serialize_reports(actual) == support.serialize_reports(expected)


def test_recorded_database_serves_every_device(recorded_hub, query_recorded):
    # Another test uploads as "south", so only its identity is compared.
    devices = recorded_hub.get_json("/v1/devices")["devices"]
    assert {row["id"]: row["name"] for row in devices} == {
        row["id"]: row["name"] for row in query_recorded("SELECT * FROM devices")
    }
    for row in query_recorded("SELECT * FROM devices WHERE name != 'south'"):
        expected = {name: row[name] for name in ("lat", "lon", "pos_sigma_m", "flagged")}
        expected["last_seen"] = format_time(row["seen_s"])
        assert select_released_keys(recorded_hub.get_device(row["name"]), expected) == expected
    assert recorded_hub.get_device("samsung-driveby")["health"] == "imported"


def test_recorded_database_serves_every_incident(recorded_hub, query_recorded):
    rows = query_recorded("SELECT * FROM incidents")
    assert len(recorded_hub.get_json("/v1/incidents")) == len(rows) == 2
    for row in rows:
        expected = json.loads(row["summary"]) | json.loads(row["picture"]) | {"state": "ended"}
        expected |= {name: row[name] for name in ("id", "revision", "confirmed")}
        actual = recorded_hub.get_json(f"/v1/incidents/{row['id']}")
        assert select_released_keys(actual, expected) == expected


def test_recorded_database_serves_every_event(recorded_hub, query_recorded):
    expected = [
        {"id": row["id"], "time": format_time(row["time_s"])} | json.loads(row["body"])
        for row in query_recorded("SELECT * FROM events ORDER BY id")
    ]
    actual = recorded_hub.get_json("/v1/events?after=0&limit=5")
    assert select_released_keys(actual, expected) == expected


def test_recorded_device_uploads_with_its_stored_key(recorded_hub, query_recorded):
    (device,) = query_recorded("SELECT * FROM devices WHERE name = 'south'")
    report = inputs.create_report(int(time.time()), jammed=False, bound="upper")
    assert upload_report(recorded_hub, device["id"], device["key"], report) == 200
    assert recorded_hub.get_reports("south") == [support.serialize_report(report)]
