import base64
from contextlib import closing

import pytest

from jamedge.core.errors import InputError
from jamedge.sources.live import open_live
from tests.sources.receivers import read_until, send_bytewise, serve_tcp

pytestmark = pytest.mark.usefixtures("short_retry_delays")


def start_caster(response, requests):
    def serve_request(connection):
        requests.append(connection.recv(999))
        send_bytewise(connection, response[:120], 0.0005)
        connection.sendall(response[120:])

    return serve_tcp(serve_request)


def encode_chunked(data):
    chunks = [data[start : start + 700] for start in range(0, len(data), 700)]
    return b"".join(b"%x\r\n%s\r\n" % (len(chunk), chunk) for chunk in [*chunks, b""])


@pytest.mark.parametrize(
    ("header", "encode_body"),
    [
        (b"ICY 200 OK\r\n", bytes),
        (b"HTTP/1.1 200 OK\r\nContent-Type: gnss/data\r\n\r\n", bytes),
        (b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n", encode_chunked),
    ],
)
def test_successful_response_yields_stream_without_framing(data, header, encode_body):
    stream, requests = (data / "clean/rtklib/GMSD7_20121014.rtcm3").read_bytes()[:50_000], []
    with (
        start_caster(header + encode_body(stream), requests) as port_number,
        closing(open_live(f"ntrip://me%40x.org:p@ss/w@127.0.0.1:{port_number}/GMSD7")) as chunks,
    ):
        assert read_until(chunks, lambda received: len(received) >= len(stream)) == stream
    assert requests[0].startswith(b"GET /GMSD7 HTTP/1.1\r\n")
    assert b"Authorization: Basic " + base64.b64encode(b"me@x.org:p@ss/w") in requests[0]


@pytest.mark.parametrize(
    ("response", "cause"),
    [
        (b"HTTP/1.1 401 Unauthorized\r\n\r\n", "user name or password"),
        (b"ERROR - Bad Password\r\n", "user name or password"),
        (b"SOURCETABLE 200 OK\r\nServer: x\r\n\r\nSTR;A\r\n", "no mount point M"),
        (b"HTTP/1.1 200 OK\r\nContent-Type: gnss/sourcetable\r\n\r\n", "no mount point M"),
        (b"HTTP/1.1 503 Busy\r\n\r\n", "503"),
        (b"\x00" * 40_000, "no NTRIP response header"),
    ],
    ids=range(6),
)
def test_error_response_raises_with_cause(response, cause):
    with start_caster(response, []) as port_number, pytest.raises(InputError, match=cause):
        next(open_live(f"ntrip://127.0.0.1:{port_number}/M"))
