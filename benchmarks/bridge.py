"""The bridge's round-trip time, compared with a TCP echo plus an in-process `Monitor.push`."""

import os
import pty
import socket
import subprocess
import sys
import time
import tty
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from functools import partial
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np

from benchmarks.speed.recordings import LONG_DURATION_S, encode_in_format, simulate_bursts
from benchmarks.speed.row import Row
from benchmarks.speed.scaling import measure_scaling
from jamedge import Monitor
from jamedge.bridge.embed import Embedded
from jamedge.core.epoch import Epoch, Position
from jamedge.formats.bridge.framing import END
from jamedge.simulate.scene import simulate_receiver

T = TypeVar("T")

WARM_UP_S, MEASURED_S, CLIENT_COUNT = 60, 1000, 50
BRIDGE_ARGV = "-m", "jamedge", "bridge", "--port", "0"
ECHO_SERVER_SCRIPT = """
import socket, sys
server = socket.create_server(("127.0.0.1", 0))
print(f"listening on :{server.getsockname()[1]}", file=sys.stderr, flush=True)
connection = server.accept()[0]
connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
while data := connection.recv(4096):
    connection.sendall(data)
"""


def simulate_epochs(is_jammed: bool) -> list[Epoch]:
    levels_db = np.repeat([-np.inf, 15.0 if is_jammed else -np.inf], [WARM_UP_S, MEASURED_S])
    return simulate_receiver(levels_db, seed=7, positions=Position(60.2, 24.9), agc=True)


@contextmanager
def start_server(*argv: str) -> Iterator[int]:
    """Run Python with `argv`, and yield the port that it logs."""
    with subprocess.Popen([sys.executable, *argv], stderr=subprocess.PIPE, text=True) as process:
        assert process.stderr
        try:
            line = next(line for line in process.stderr if line.startswith("listening"))
            yield int(line.rpartition(":")[2])
        finally:
            process.kill()


def open_connection(port: int) -> socket.socket:
    connection = socket.create_connection(("127.0.0.1", port))
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return connection


def exchange_frame(descriptors: Sequence[int], frame: bytes) -> None:
    """Write `frame` to every descriptor, then read a complete frame from each."""
    for descriptor in descriptors:
        os.write(descriptor, frame)
    for descriptor in descriptors:
        reply = b""
        while reply.count(END) < 2:
            reply += os.read(descriptor, 4096)


def measure_median_us(process_item: Callable[[T], object], items: Sequence[T]) -> float:
    timestamps_s = [time.perf_counter()]
    for item in items:
        process_item(item)
        timestamps_s.append(time.perf_counter())
    return 1e6 * float(np.median(np.diff(timestamps_s[WARM_UP_S:])))


def measure_round_trip_us(descriptors: Sequence[int], frames: Sequence[bytes]) -> float:
    """Return the median time to exchange a frame on all `descriptors`, per descriptor."""
    return measure_median_us(partial(exchange_frame, descriptors), frames) / len(descriptors)


def measure_backlog_s(port: int, frames: Sequence[bytes]) -> float:
    """Send `frames` without waiting, as a client does after an outage, and read the replies."""
    with (
        open_connection(port) as connection,
        connection.makefile("rb") as reply_stream,
        ThreadPoolExecutor(1) as executor,
    ):
        start_s, replies = time.perf_counter(), executor.submit(reply_stream.read)
        connection.sendall(b"".join(frames))
        connection.shutdown(socket.SHUT_WR)
        assert replies.result().count(END) >= 2 * len(frames)
        return time.perf_counter() - start_s


def measure_transports(scene_name: str, data_directory: str) -> Iterator[Row]:
    epochs = simulate_epochs(is_jammed=scene_name == "jammed")
    frames, push_us = encode_in_format(epochs, "bridge"), measure_median_us(Monitor().push, epochs)
    with start_server("-c", ECHO_SERVER_SCRIPT) as port, open_connection(port) as connection:
        reference_us = push_us + measure_round_trip_us([connection.fileno()], frames)
    client_pty, host_pty = pty.openpty()
    tty.setraw(host_pty)
    argv = *BRIDGE_ARGV, "--data", data_directory, "--serial", os.ttyname(host_pty)
    with start_server(*argv) as port, ExitStack() as stack:
        single_client, *concurrent_clients = (
            stack.enter_context(open_connection(port)).fileno() for _ in range(1 + CLIENT_COUNT)
        )
        times_us = {
            "TCP": measure_round_trip_us([single_client], frames),
            f"TCP, each of {CLIENT_COUNT} at once": measure_round_trip_us(
                concurrent_clients, frames[: WARM_UP_S + MEASURED_S // 10]
            ),
            "pseudo-terminal": measure_round_trip_us([client_pty], frames),
        }
    os.close(client_pty)
    os.close(host_pty)
    for transport, time_us in times_us.items():
        yield Row(
            label=f"{transport}, {scene_name}",
            value=time_us,
            peer_name="bare echo and `push`",
            peer_value=reference_us,
            unit="µs",
        )
    yield Row(
        label=f"in an app's process, on numpy, {scene_name}",
        value=measure_median_us(Embedded(data_directory).feed, frames),
        peer_name="`push`",
        peer_value=push_us,
        unit="µs",
    )


def measure_bridge() -> Iterator[Row]:
    for scene_name in "clean", "jammed":
        with TemporaryDirectory() as data_directory:
            yield from measure_transports(scene_name, data_directory)
    frames = encode_in_format(simulate_bursts(LONG_DURATION_S), "bridge")
    with (
        TemporaryDirectory() as data_directory,
        start_server(*BRIDGE_ARGV, "--data", data_directory) as port,
    ):
        yield measure_scaling("a backlog over TCP", partial(measure_backlog_s, port), frames)
