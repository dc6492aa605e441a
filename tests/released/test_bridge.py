"""The bridge protocol and the bridge's data directory as 9cb1f6f wrote them."""

import socket
import tomllib
from contextlib import closing

import pytest

import jamedge
from jamedge.bridge.embed import Embedded
from jamedge.bridge.messages import decode_verdict, encode
from tests.released import inputs, support, wire
from tests.released.support import FIXTURES, STATE_FIELDS, select_fields

# Hello (share, stationary), a host position, 70 epochs, an unknown type, a frame of version 2,
# a tick of 15 s, and bye.
CLIENT_FRAMES = (FIXTURES / "bridge/client.frames").read_bytes()
HOST_FRAMES = (FIXTURES / "bridge/host.frames").read_bytes()
ENROLMENT_TEXT = (FIXTURES / "bridge/enrolment.toml").read_text()
ENROLMENT = tomllib.loads(ENROLMENT_TEXT)["hub"]
HELLO_FRAME = wire.encode_frame(wire.HELLO, b"\x03bridge\0ZED-F9P\0\0")
BYE_FRAME = wire.encode_frame(wire.BYE)


@pytest.fixture
def data_directory(tmp_path):
    return support.copy_writable(FIXTURES / "bridge/data", tmp_path / "bridge")


def exchange_frames(directory, frames, enrolment_text=ENROLMENT_TEXT):
    """Make the calls that PythonLink.java makes."""
    with closing(Embedded(str(directory), enrolment_text)) as bridge:
        return bridge.feed(frames)


def list_frame_types(frames):
    return [frame_type for frame_type, _ in wire.decode_frames(frames)]


def list_states(frames):
    return select_fields(wire.decode_verdicts(frames), STATE_FIELDS)


def decode_packet_frames(frames, key):
    return wire.decode_reports(b"".join(wire.select_payloads(frames, wire.PACKET)), key)


def test_stored_client_frames_get_released_replies(tmp_path):
    replies = exchange_frames(tmp_path, CLIENT_FRAMES)
    assert list_frame_types(replies) == list_frame_types(HOST_FRAMES)
    assert list_states(replies) == list_states(HOST_FRAMES)
    (error,) = wire.select_payloads(replies, wire.ERROR)
    assert b"version 2" in error
    key = bytes.fromhex(ENROLMENT["key"])
    names = ("device", "sequence", "time", "band", "lat", "lon", "bound", "jammed", "onset")
    expected = select_fields(decode_packet_frames(HOST_FRAMES, key), names)
    assert select_fields(decode_packet_frames(replies, key), names) == expected


def test_stored_client_frames_over_tcp_get_released_replies(tmp_path):
    replies = b""
    with (
        support.start_server("bridge", tmp_path) as port,
        socket.create_connection(("127.0.0.1", port), support.TIMEOUT_S) as connection,
    ):
        connection.sendall(CLIENT_FRAMES)
        while not replies.endswith(wire.encode_frame(wire.CLOSED)):
            chunk = connection.recv(65_536)
            assert chunk, "connection closed before the closed frame"
            replies += chunk
    assert list_frame_types(replies) == list_frame_types(HOST_FRAMES)
    assert list_states(replies) == list_states(HOST_FRAMES)
    assert {report["device"] for report in decode_packet_frames(replies, b"")} == {"bridge"}


def test_encode_reproduces_stored_client_frames():
    messages = [jamedge.Position(60.17, 24.94, sigma_m=40.0), *inputs.generate_epochs(range(70))]
    assert CLIENT_FRAMES.startswith(HELLO_FRAME + b"".join(map(encode, messages)))


def test_decode_verdict_returns_every_field_of_stored_verdicts():
    actual = []
    for verdict in map(decode_verdict, wire.select_payloads(HOST_FRAMES, wire.VERDICT)):
        names = ("elapsed_s", "state", "event", "p_jam", "drop_db", "reason")
        fields = {name: getattr(verdict, name) for name in names}
        actual.append(fields | {"time": verdict.time.timestamp(), "bands": list(verdict.bands)})
    assert actual == wire.decode_verdicts(HOST_FRAMES)


def test_stored_client_frames_produce_the_stored_file_names(tmp_path):
    exchange_frames(tmp_path, CLIENT_FRAMES)
    actual, expected = (
        {path.relative_to(directory) for path in directory.rglob("*") if path.name != "lock"}
        for directory in (tmp_path, FIXTURES / "bridge/data")
    )
    assert actual == expected


def test_stored_data_directory_detects_jamming_present_at_start(data_directory):
    epochs = inputs.generate_epochs(range(200, 215), jamming_s=range(215))
    frames = HELLO_FRAME + b"".join(map(encode, epochs)) + BYE_FRAME
    assert list_states(exchange_frames(data_directory, frames))[-1]["state"] == "jammed"


def test_stored_data_directory_uploads_its_spool(data_directory, hub, load_enrolment_text):
    exchange_frames(data_directory, HELLO_FRAME + BYE_FRAME, load_enrolment_text("bridge"))
    expected = decode_packet_frames(HOST_FRAMES, bytes.fromhex(ENROLMENT["key"]))
    assert hub.get_reports("bridge") == support.serialize_reports(expected)
