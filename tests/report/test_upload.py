import pytest

from jamedge.report import packet
from jamedge.report.ack import Outcome
from tests.report.samples import create_report
from tests.report.scripted_hub import create_ack, upload_once


@pytest.mark.parametrize(
    ("respond", "cause"),
    [
        (lambda _: (200, b"<html>Please log in</html>", {}), "HTTP 200, is not the hub's"),
        (lambda _: (302, b"", {"Location": "/portal"}), "HTTP 302"),
        (lambda _: (500, b"", {}), "HTTP 500"),
        (lambda body: (200, body, {}), "not the hub's"),
        (lambda body: (200, create_ack(body, key=bytes(16)), {}), "not the hub's"),
        (lambda body: (200, create_ack(body, Outcome.REFUSED, None), {}), "not the hub's"),
        (lambda body: (403, create_ack(body, Outcome.DENIED, None), {}), "hub.key"),
        (lambda body: (429, create_ack(body, Outcome.LATER, None), {}), "busy"),
    ],
)
def test_response_without_signed_receipt_leaves_reports_in_spool(spool, server, respond, cause):
    respond_with_receipts, server.respond = server.respond, respond
    with pytest.raises(OSError, match=cause):
        upload_once(spool, server.url)
    assert len(spool) == 10
    server.respond = respond_with_receipts
    upload_once(spool, server.url + "/under/")
    assert len(spool) == 0
    assert [request.path for request in server.requests] == ["/v1/reports", "/under/v1/reports"]


def test_refused_packet_is_quarantined_and_only_postponed_packet_stays_pending(spool, server):
    spool.add([create_report(boot_id=1), create_report(boot_id=2)])
    outcomes = {1: Outcome.REFUSED, 2: Outcome.LATER}

    def respond(body):
        receipts = (
            create_ack(encoded, outcomes.get(packet.decode(encoded).boot_id, Outcome.STORED))
            for encoded in packet.split_packets(body)[0]
        )
        return 200, b"".join(receipts), {}

    server.respond = respond
    with pytest.raises(OSError, match="busy"):
        upload_once(spool, server.url)
    assert (spool.peek(99), spool.refused_count) == ([create_report(boot_id=2)], 1)
