import fcntl
import os
import termios
from contextlib import closing, suppress

import pytest

from jamedge.core.errors import InputError
from jamedge.sources import serial_port
from jamedge.sources.live import open_live
from tests.sources.receivers import read_until, run_repeatedly, simulate_recording

pytestmark = pytest.mark.usefixtures("short_retry_delays")


def simulate_uart(data, transmit_baud, receive_baud):
    """Return the bytes that a UART at `receive_baud` decodes from 8N1 `data` at `transmit_baud`."""
    bits = [bit for byte in data for bit in (0, *(byte >> shift & 1 for shift in range(8)), 1)]
    bit_period, received, frame_end = transmit_baud / receive_baud, bytearray(), 0.0
    levels = [1, *bits, *[1] * int(10 * bit_period + 2)]
    for index in range(1, len(bits)):
        is_falling_edge = levels[index - 1] > levels[index]
        if index >= frame_end and is_falling_edge and not levels[int(index + bit_period / 2)]:
            received.append(
                sum(levels[int(index + (shift + 1.5) * bit_period)] << shift for shift in range(8))
            )
            frame_end = index + 9.5 * bit_period
    return bytes(received)


@pytest.mark.parametrize(("baud", "format"), [(4800, "nmea"), (115_200, "nmea"), (921_600, "ubx")])
def test_baud_rate_is_detected_at_start_and_after_receiver_reset(port, monkeypatch, baud, format):
    monkeypatch.setattr(serial_port, "DETECTION_WINDOW_S", 0.1)
    monkeypatch.setattr(serial_port, "NO_FRAME_TIMEOUT_S", 0.2)
    monkeypatch.setattr(serial_port, "RECHECK_INTERVAL_S", 0.1)
    burst, transmit_baud = simulate_recording(1, format=format)[0], baud
    os.set_blocking(port.master, False)

    def send_burst():
        with suppress(BlockingIOError):
            port.write(simulate_uart(burst, transmit_baud, port.baud))

    def is_synchronised(data):
        return burst * 3 in data and port.baud == transmit_baud

    with run_repeatedly(send_burst, 0.02), closing(open_live(str(port.path))) as chunks:
        read_until(chunks, is_synchronised)
        transmit_baud = 9600
        read_until(chunks, is_synchronised)


def test_port_absent_at_start_or_disconnected_later_is_reopened(port):
    port.disconnect()
    with closing(
        open_live(f"serial://{port.path}?baud=19200", retry_initial_connection=True)
    ) as chunks:
        assert next(chunks) == b""
        for payload in b"first", b"second":
            port.connect()
            with run_repeatedly(lambda payload=payload: port.write(payload)):
                read_until(chunks, lambda data, payload=payload: payload in data)
            assert port.baud == 19_200
            port.disconnect()
            read_until(chunks, lambda _: next(chunks) == b"")
    port.connect()


def test_port_in_exclusive_mode_is_rejected_and_unchanged(port):
    fcntl.ioctl(port.slave, termios.TIOCEXCL)
    initial_baud = port.baud
    with pytest.raises(InputError, match="gpsd://"):
        next(open_live(str(port.path)))
    assert port.baud == initial_baud
