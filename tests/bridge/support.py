"""A `jamedge bridge` process, client-side helpers, and the reference states of `jamedge detect`."""

import json
import os
import socket
import sys

import numpy as np

from jamedge.bridge.host import Host
from jamedge.bridge.messages import decode_verdict, encode
from jamedge.bridge.session import Session
from jamedge.core.epoch import Agc, Epoch, Position, Signal
from jamedge.core.timestamps import format_time
from jamedge.formats.bridge import Bye, FrameReader, Hello, Tick
from jamedge.formats.bridge.parser import MessageParser
from jamedge.formats.bridge.protocol import EPOCH_HEADER, ERROR, PACKET, VERDICT
from jamedge.report import packet
from jamedge.simulate.scene import simulate_receiver
from tests.conftest import ROOT
from tests.services import Service

FIRMWARE_DIRECTORY = ROOT / "firmware_bridge"
GOLDEN_FRAMES = {
    line.split()[0]: bytes.fromhex(line.split()[1])
    for line in (FIRMWARE_DIRECTORY / "golden.txt").read_text("utf-8").splitlines()
    if line and line[0] != "#"
}
REPLY_NAMES = ["welcome", "verdict", "verdict_undated", "packet", "error", "closed", "newer"]
CLIENT_MESSAGE_NAMES = [name for name in GOLDEN_FRAMES if name not in REPLY_NAMES]
GOLDEN_MESSAGES = {
    "hello": Hello(device="buoy-7", receiver="ZED-F9P", token="åben", share=True),
    "epoch": Epoch(
        1700000000.25,
        [
            Signal("G05", "L1", 49.371, phase_locked=True, code="C"),
            Signal("R14", "G1", 38.0, phase_locked=False),
            Signal("E30", "L5", 27.25, code="Q"),
        ],
        agc=[Agc("L1", gain_db=-3.5, count=4212, jam_flag="warning"), Agc("L5", count=351)],
        position=Position(60.1699, -24.9384, sigma_m=2.5, speed_mps=1.25),
        clock_s=12.5,
    ),
    "epoch_agc_alone": Epoch(1700000000.0, [], agc=[Agc("L1", gain_db=21.125)]),
    "epoch_no_sky": Epoch(clock_s=3.0),
    "place": Position(-33.8568, 151.2153, sigma_m=40.0),
    "tick": Tick(elapsed_s=1.5),
    "bye": Bye(),
}
EMPTY_EPOCH_HEADER = bytes(EPOCH_HEADER.size)
TOKEN = "a-token-for-the-tests"
RECEIVER_POSITION = Position(60.1699, 24.9384, sigma_m=3.0, speed_mps=0.0)
PRIVATE_HELLO = Hello(device="me")
SHARING_HELLO = Hello(device="me", share=True)


def simulate_epochs(seed=0, **options):
    """Return 40 clean seconds, 25 of strong jamming, and 15 clean ones."""
    levels_db = np.repeat([-np.inf, 22.0, -np.inf], [40, 25, 15])
    options = {"positions": RECEIVER_POSITION, "agc": True, **options}
    return simulate_receiver(levels_db, seed=seed, **options)


def encode_messages(*messages):
    return b"".join(map(encode, messages))


def pack_signal_record(system=b"G", mhz=1575, cn0_mdbhz=40_000):
    return system + b"\x05C" + mhz.to_bytes(2, "little") + cn0_mdbhz.to_bytes(4, "little")


def parse_message(data):
    """Return the message in `data`, which must contain exactly one frame."""
    (frame,) = FrameReader().feed(data)
    return MessageParser().parse_frame(frame)


def select_payloads(replies, message_type):
    frames = FrameReader().feed(replies)
    return [frame.payload for frame in frames if frame.message_type == message_type]


def decode_verdicts(replies):
    return list(map(decode_verdict, select_payloads(replies, VERDICT)))


def decode_errors(replies):
    return [payload.decode() for payload in select_payloads(replies, ERROR)]


def decode_reports(replies):
    return [packet.decode(payload).reports[0] for payload in select_payloads(replies, PACKET)]


def decode_states(replies):
    """Return the time and state of each verdict in a host's replies."""
    return [(format_time(verdict.time), verdict.state) for verdict in decode_verdicts(replies)]


def parse_jsonl_states(jsonl):
    """Return the time and state of each verdict in the output of `jamedge detect --jsonl`."""
    return [(row["time"], row["state"]) for row in map(json.loads, jsonl.splitlines())]


def detect_states(cli, path):
    """Return the time and state of each verdict that the checkout's `jamedge detect` gives."""
    result = cli("detect", path, "--jsonl", cwd=ROOT)
    assert result.returncode == 0, result.stderr
    return parse_jsonl_states(result.stdout)


def run_session(host, *messages, token=""):
    """Send `messages` on a new session and disconnect it. Return the replies."""
    session = Session(host, token)
    return session.feed(encode_messages(*messages)) + session.disconnect()


def compute_states_in_process(data_directory, *messages):
    return decode_states(run_session(Host(data_directory), *messages, Bye()))


class BridgeProcess(Service):
    """`jamedge bridge ARGV...` as a user runs it."""

    def __init__(self, directory, *argv, token=""):
        super().__init__(directory)
        self.command = [sys.executable, "-m", "jamedge", "bridge", "--port", str(self.port)]
        self.command += ["--data", directory / "bridge", *map(str, argv)]
        self.popen_options = {"env": {**os.environ, "JAMEDGE_BRIDGE_TOKEN": token}}

    def connect(self):
        return socket.create_connection(("127.0.0.1", self.port), timeout=60)

    def exchange_bytes(self, data, connection=None):
        """Send `data`, end the input, and return all replies."""
        with connection or self.connect() as connection:
            connection.sendall(data)
            connection.shutdown(socket.SHUT_WR)
            return b"".join(iter(lambda: connection.recv(65536), b""))


def read_until(read_chunk, message_type, frame_count=1):
    """Return the bytes from `read_chunk()`, up to `frame_count` frames of `message_type`."""
    reader, chunks = FrameReader(), []
    while frame_count > 0:
        chunks.append(read_chunk())
        assert chunks[-1], f"the connection closed after errors {decode_errors(b''.join(chunks))}"
        frame_count -= sum(frame.message_type == message_type for frame in reader.feed(chunks[-1]))
    return b"".join(chunks)
