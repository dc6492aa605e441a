import base64

from sqlalchemy import event

from jamedge.hub.storage import registry
from jamedge.report.ack import MAX_UPLOAD_BYTES, Outcome, read_ack
from tests.hub.fleet import create_report, serve_fleet


def test_oversized_and_unauthenticated_uploads_are_refused_and_counted(served_fleet):
    fleet = served_fleet
    oversized_body = bytes(MAX_UPLOAD_BYTES + 1)
    assert fleet.post_packets([oversized_body]).status_code == 413
    chunked_body = iter([oversized_body])
    assert fleet.client.post("/v1/reports", content=chunked_body).status_code == 413
    assert fleet.post_packets([b"<html>"]).status_code == 400
    packets = fleet.create_packets("north", [create_report(fleet.now_s)])
    assert fleet.post_packets([packets[0][:-1] + bytes([packets[0][-1] ^ 1])]).status_code == 403
    assert fleet.post_packets([packets[0][:20], *packets]).status_code == 200
    registry.revoke_device(fleet.database, "north")
    assert fleet.post_packets(packets).status_code == 403
    refused = fleet.client.get("/v1/status").json()["counters"]["refused"]
    reasons = "oversized", "malformed", "forged", "revoked"
    assert [refused[reason] for reason in reasons] == [2, 2, 1, 1]


def test_address_with_only_invalid_uploads_is_rate_limited(served_fleet):
    fleet = served_fleet
    statuses = [fleet.post_packets([bytes(MAX_UPLOAD_BYTES)]).status_code for _ in range(9)]
    assert (statuses[0], statuses[-1]) == (400, 429)


def test_packet_over_rate_limit_is_deferred(tmp_path):
    with serve_fleet(tmp_path, max_reports_per_s=1) as fleet:
        packets = fleet.create_packets("north", [create_report(fleet.now_s, i0_n0_db=None)] * 512)
        response = fleet.post_packets(packets)
        assert (response.status_code, response.headers["retry-after"]) == (429, "2")
        outcomes = read_ack(response.content, packets, fleet.get_enrolment("north").key)
        assert [outcomes[packet] for packet in packets] == [Outcome.STORED, Outcome.LATER]


def test_full_database_defers_upload_until_space_is_available(served_fleet):
    fleet = served_fleet
    packets = fleet.create_packets("north", [create_report(fleet.now_s, i0_n0_db=None)] * 2000)
    limit = {"pages": 1}  # SQLite raises this to the current size

    @event.listens_for(fleet.database.engine, "checkout")
    def limit_page_count(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {limit['pages']}")

    response = fleet.post_packets(packets)
    assert response.status_code == 503
    outcomes = read_ack(response.content, packets, fleet.get_enrolment("north").key)
    assert set(outcomes.values()) == {Outcome.LATER}
    assert fleet.get_reports() == []
    limit["pages"] = 100_000
    assert fleet.post_packets(packets).status_code == 200
    assert len(fleet.get_reports()) == 2000


def test_lorawan_uplink_stores_its_packet(served_fleet):
    fleet = served_fleet

    def post_message(message):
        return fleet.client.post("/v1/lorawan", json=message)

    first, second = (
        base64.b64encode(fleet.create_packets("north", [create_report(fleet.now_s)])[0]).decode()
        for _ in range(2)
    )
    things_stack = {"end_device_ids": {}, "uplink_message": {"f_port": 1, "frm_payload": first}}
    chirpstack = {"deviceInfo": {"devEui": "0101010101010101"}, "fPort": 1, "data": second}
    for message in (things_stack, chirpstack, chirpstack):
        assert post_message(message).json() == {"stored": 1, "refused": []}
    assert len(fleet.get_reports()) == 2
    for message in ({"join_accept": {}}, {"uplink_message": {"f_cnt": 3}}, {"data": ""}):
        assert post_message(message).json() == {"stored": 0, "refused": []}
    assert [post_message(invalid).status_code for invalid in ([], {"data": "%%"})] == [400, 400]
    assert fleet.client.post("/v1/lorawan", content=b"[" * 100_000).status_code == 400
    registry.revoke_device(fleet.database, "north")
    response = post_message(chirpstack)
    assert (response.status_code, response.json()["refused"]) == (200, ["revoked"])
