"""Packets, heartbeats, receipts and enrolments as 9cb1f6f wrote them."""

import tomllib

import pytest

from jamedge.report.ack import read_ack
from jamedge.report.enrolment import Enrolment
from jamedge.report.packet import encode
from tests.released import inputs, support, wire
from tests.released.support import FIXTURES

REPORTS = inputs.generate_varied_reports()


def read_packet_file(filename):
    return (FIXTURES / "packets" / filename).read_bytes()


def load_enrolment(name):
    return Enrolment.from_toml((FIXTURES / f"enrolments/{name}.toml").read_text("utf-8"))


def test_encode_with_key_reproduces_stored_signed_packet():
    enrolment = load_enrolment("packets")
    packets = encode(REPORTS, enrolment.device_id, enrolment.key)
    assert packets == [read_packet_file("signed.packets")]


def test_encode_without_key_reproduces_stored_unsigned_packet():
    assert encode(REPORTS, "Åland-1", b"") == [read_packet_file("unsigned.packets")]


def test_stored_upload_is_stored_whole_and_gets_stored_receipts(hub):
    response = hub.upload_packets(read_packet_file("mixed.packets"))
    assert response == (200, read_packet_file("mixed.receipts"))
    assert hub.get_reports("packets") == support.serialize_reports(REPORTS)


def test_read_ack_returns_outcome_of_each_stored_receipt():
    stored, refused, denied = packets = wire.split_packets(read_packet_file("mixed.packets"))
    receipts = read_packet_file("mixed.receipts")
    outcomes = read_ack(receipts, packets, load_enrolment("packets").key)
    assert outcomes == {stored: 0, refused: 1, denied: 2}
    assert read_ack(receipts, packets, bytes(16)) == {denied: 2}


def test_stored_unsigned_packet_imports_whole(cli, hub):
    path = FIXTURES / "packets/unsigned.packets"
    result = cli("hub", "import", path, "--unsigned", "--data", hub.data_directory)
    assert result.returncode == 0, result.stderr
    assert hub.get_reports("%C3%85land-1") == support.serialize_reports(REPORTS)


def test_stored_heartbeat_sets_every_device_field(hub):
    assert hub.upload_packets(read_packet_file("heartbeat.packets"))[0] == 200
    expected = {"health": "jammed", "uptime_s": 1234, "spooled": 56, "dropped": 7}
    expected["evidence"] = ["cn0", "agc"]
    assert support.select_fields([hub.get_device("heartbeat")], expected) == [expected]


def test_recorded_unsigned_packets_import_whole(cli, hub, released_directory):
    path = released_directory / "unsigned.packets"
    expected = wire.decode_reports(path.read_bytes())
    result = cli("hub", "import", path, "--unsigned", "--data", hub.data_directory)
    assert result.returncode == 0, result.stderr
    assert len(expected) == 870
    assert hub.get_reports(expected[0]["device"]) == support.serialize_reports(expected)


@pytest.mark.parametrize("name", ["receiver-0", "all-keys"])
def test_stored_enrolment_loads_with_every_value(name):
    table = tomllib.loads((FIXTURES / f"enrolments/{name}.toml").read_text("utf-8"))["hub"]
    expected = {"ca": None, "allow_plaintext": False} | table | {"key": bytes.fromhex(table["key"])}
    enrolment = load_enrolment(name)
    assert {key: getattr(enrolment, key) for key in expected} == expected


def test_enrol_prints_the_stored_keys(cli, hub):
    result = cli("hub", "enrol", "new-device", "--data", hub.data_directory)
    assert result.returncode == 0, result.stderr
    stored = tomllib.loads((FIXTURES / "enrolments/receiver-0.toml").read_text())
    table = tomllib.loads(result.stdout)["hub"]
    assert table.keys() == stored["hub"].keys()
    assert (table["url"], table["name"]) == (hub.url, "new-device")
    assert table["device_id"] == hub.get_device("new-device")["id"]
    assert len(bytes.fromhex(table["key"])) == 16
