"""Simulated receivers for tests: on a pseudo-terminal, on TCP, and behind a real gpsd."""

import os
import select
import socket
import termios
import threading
import time
import tty
from contextlib import contextmanager, suppress
from functools import cache

import numpy as np

from jamedge.core.epoch import Position
from jamedge.simulate.encode import encode_epochs
from jamedge.simulate.scene import simulate_receiver
from tests.services import Service, find_program

ANTENNA_POSITION = Position(60.123456, 24.654321, sigma_m=2.0)
START_S = 1_767_225_600


@cache
def simulate_recording(*durations_s, format="ubx", start=START_S):
    """Return one chunk per second. `durations_s` alternate between clean and jammed intervals."""
    levels_db = [
        20.0 if index % 2 else -np.inf
        for index, duration_s in enumerate(durations_s)
        for _ in range(duration_s)
    ]
    epochs = simulate_receiver(
        levels_db, start=start, positions=ANTENNA_POSITION, agc=format == "ubx"
    )
    return list(encode_epochs(epochs, format))


class PseudoTerminal:
    """A pseudo-terminal that is linked at `path`, and can be disconnected and reconnected."""

    def __init__(self, path):
        self.path = path
        self.connect()

    def connect(self):
        self.master, self.slave = os.openpty()
        tty.setraw(self.slave)
        os.chmod(os.ttyname(self.slave), 0o666)  # gpsd drops root privileges
        self.path.symlink_to(os.ttyname(self.slave))

    def disconnect(self):
        self.path.unlink()
        os.close(self.master)
        os.close(self.slave)

    @property
    def baud(self):
        """The rate that the reader has set."""
        speed = termios.tcgetattr(self.slave)[4]
        return next(
            int(name[1:])
            for name in dir(termios)
            if name[1:].isdigit() and name[0] == "B" and getattr(termios, name) == speed
        )

    def write(self, data):
        while data:
            data = data[os.write(self.master, data) :]

    def read(self, timeout_s=0.0):
        readable = select.select([self.master], [], [], timeout_s)[0]
        return os.read(self.master, 65_536) if readable else b""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.disconnect()


@contextmanager
def run_repeatedly(action, interval_s=0.01):
    """Call `action` every `interval_s` in a background thread."""
    stop_event = threading.Event()

    def run_loop():
        while not stop_event.wait(interval_s):
            action()

    thread = threading.Thread(target=run_loop, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join(30)


@contextmanager
def serve_tcp(*handlers):
    """Serve each connection with the next handler, repeating the last. Yield the port number."""
    pending_handlers = list(handlers)

    def serve_connection():
        with suppress(OSError), listener.accept()[0] as connection:
            handler = pending_handlers.pop(0) if len(pending_handlers) > 1 else pending_handlers[0]
            handler(connection)

    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(0.05)
        with run_repeatedly(serve_connection):
            yield listener.getsockname()[1]


def send_bytewise(connection, data, interval_s):
    """Send each byte of `data` in its own TCP segment."""
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    for byte in data:
        connection.sendall(bytes([byte]))
        time.sleep(interval_s)


def read_until(chunks, condition, timeout_s=60):
    """Concatenate `chunks` until the result satisfies `condition`, and return it."""
    data, deadline_s = b"", time.monotonic() + timeout_s
    while not condition(data):
        assert time.monotonic() < deadline_s, data[-200:]
        data += next(chunks)
    return data


class GpsdService(Service):
    """A real gpsd that reads the pseudo-terminals in `ports`."""

    def __init__(self, directory, *ports):
        super().__init__(directory)
        self.url = f"gpsd://127.0.0.1:{self.port}"
        devices = [os.ttyname(port.slave) for port in ports]
        self.popen_options = {
            "env": {"GPSD_SHM_KEY": "0x4a414d45"}
        }  # differs from a system gpsd's key
        self.command = [find_program("gpsd"), "-N", "-S", str(self.port), *devices]
