import socket
import ssl
from contextlib import closing

import pytest
import trustme

from jamedge.report.ack import MAX_UPLOAD_BYTES
from jamedge.report.transports.factory import open_transport
from jamedge.report.upload import Uploader
from tests.report.samples import create_enrolment, create_report
from tests.report.scripted_hub import (
    start_scripted_server,
    upload_once,
)


@pytest.fixture
def transport(server):
    with closing(open_transport(create_enrolment(server.url), 20)) as opened_transport:
        yield opened_transport


def test_idle_connection_closed_by_server_causes_no_failure(spool, server):
    server.should_close_connection = True
    with closing(Uploader(spool, create_enrolment(server.url))) as uploader:
        for sequence in range(20, 23):
            spool.add([create_report(sequence)])
            uploader.send()
        assert uploader.stored_count == 13


def test_https_rejects_untrusted_certificate(spool):
    authority, tls_context = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls_context)
    with start_scripted_server(tls_context) as server:
        for untrusted_ca in None, trustme.CA().cert_pem.bytes().decode():
            with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
                upload_once(spool, server.url, ca=untrusted_ca)
        assert not server.requests
        upload_once(spool, server.url, ca=authority.cert_pem.bytes().decode())
    assert len(spool) == 0


@pytest.mark.parametrize("content", [b"", b"receipts"])
def test_consecutive_uploads_share_one_connection(server, transport, content):
    server.respond = lambda _: (200, content, {})
    assert [next(transport.send_upload(b"upload")) for _ in range(3)] == [content] * 3
    assert len({request.client_port for request in server.requests}) == 1


def test_connection_lost_during_request_is_retried_once_and_only_if_reused(server, transport):
    responses = iter([None, (200, b"first", {}), None, (200, b"second", {}), None, None])
    server.respond = lambda _: next(responses)
    with pytest.raises(ConnectionError, match="closed connection"):
        next(transport.send_upload(b"upload"))
    assert [next(transport.send_upload(b"upload")) for _ in range(2)] == [b"first", b"second"]
    with pytest.raises(ConnectionError, match="closed connection"):
        next(transport.send_upload(b"upload"))
    assert len(server.requests) == 6


def test_oversized_response_is_truncated_and_next_upload_reconnects(server, transport):
    responses = iter([(200, bytes(MAX_UPLOAD_BYTES + 9), {}), (200, b"next", {})])
    server.respond = lambda _: next(responses)
    assert len(next(transport.send_upload(b"upload"))) == MAX_UPLOAD_BYTES
    assert next(transport.send_upload(b"upload")) == b"next"
    assert len({request.client_port for request in server.requests}) == len(server.requests) == 2


def test_response_shorter_than_content_length_yields_received_bytes(server, transport):
    server.respond = lambda _: (200, b"partial", {"Content-Length": 99})
    server.should_close_connection = True
    assert [next(transport.send_upload(b"upload")) for _ in range(2)] == [b"partial"] * 2


@pytest.mark.parametrize(
    ("header", "expected_s"), [("7", 7), ("86400", 600), ("Fri, 31 Dec 2100 23:59:59 GMT", 0)]
)
def test_retry_after_is_read_as_seconds_and_capped(server, transport, header, expected_s):
    server.respond = lambda _: (503, b"", {"Retry-After": header})
    next(transport.send_upload(b"upload"))
    assert (transport.retry_after_s, len(server.requests)) == (expected_s, 1)


def test_unresponsive_server_raises_timeout_message(spool):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        url = f"http://127.0.0.1:{listener.getsockname()[1]}"
        with pytest.raises(ConnectionError, match=r"\Atimed out\Z"):
            upload_once(spool, url, timeout_s=0.2)
