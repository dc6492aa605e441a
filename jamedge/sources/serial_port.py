"""A connection to a serial port, at a configured or detected baud rate."""

import errno
import logging
import os
import re
import sys
import time
from collections import deque
from collections.abc import Callable
from contextlib import suppress

import serial

from jamedge.core.errors import InputError
from jamedge.formats import has_frame
from jamedge.sources.connection import MAX_READ_BYTES

if sys.platform == "win32":

    class _TermiosError(Exception): ...
else:
    from termios import error as _TermiosError  # not an OSError, and pyserial does not wrap it

BAUD_RATES = (9600, 38_400, 115_200, 460_800, 230_400, 57_600, 19_200, 4800, 921_600)
DETECTION_WINDOW_S = 1.5  # for each rate, from the first byte; it includes the next complete burst
NO_FRAME_TIMEOUT_S = 5.0
RECHECK_INTERVAL_S = 10.0  # a reset returns a receiver to its default rate

_READ_BATCH_DELAY_S = 0.005  # without it, a slow line causes a wake-up for every byte
_MIN_NOISE_BYTES = 64
_MAX_SAMPLE_BYTES = 16_384  # two of the longest frames
_TEXT_LINES = re.compile(rb"\n[ -~]{16,}\r?\n[ -~]{16}")  # a wrong rate never produces these
_TIOCGEXCL = 0x80045440  # Linux ioctl: whether a process, such as gpsd, has set exclusive mode
_IN_USE_MESSAGE = "another program has the port; if it is gpsd, use the source gpsd://"
_MESSAGES_BY_ERRNO = {
    errno.EBUSY: _IN_USE_MESSAGE,
    errno.EAGAIN: _IN_USE_MESSAGE,
    errno.EACCES: "permission denied; add your user to the group dialout",
    errno.ENOENT: "no such port",
    errno.ENOTTY: "not a serial port",
}

log = logging.getLogger(__name__)


def create_serial_connector(address: str) -> "Callable[[], SerialConnection]":
    """Return a function that opens `address`: `/dev/ttyAMA0` or `/dev/ttyAMA0?baud=9600`.

    Its connections share the order of the baud rates, so each tries the last used rate first.
    """
    path, _, query = address.partition("?")
    baud_match = re.fullmatch(r"baud=([1-9]\d{2,6})", query, re.IGNORECASE)
    if not path or (query and not baud_match):
        raise InputError(f"{address}: expected an address like serial:///dev/ttyAMA0?baud=9600")
    baud_rates = deque([int(baud_match[1])] if baud_match else BAUD_RATES)
    return lambda: SerialConnection(path, baud_rates)


class SerialConnection:
    """Returns every byte, even during baud rate detection, because the decoder skips noise."""

    def __init__(self, path: str, baud_rates: deque[int]) -> None:
        self.path = os.path.realpath(path) if os.path.islink(path) else path
        self.baud: int | None = baud_rates[0] if len(baud_rates) == 1 else 0  # 0 until detected
        self._baud_rates = baud_rates
        self._port = _open_port(path, baud_rates[0])
        self._schedule_detection(time.monotonic())

    def read(self, timeout_s: float) -> bytes:
        if self._port.timeout != timeout_s:
            with suppress(_TermiosError):
                self._port.timeout = timeout_s
        data = self._port.read(1)
        if data:
            if not self._port.in_waiting:
                time.sleep(_READ_BATCH_DELAY_S)
            data += self._port.read(min(self._port.in_waiting, MAX_READ_BYTES))
        now_s = time.monotonic()
        if len(self._baud_rates) > 1 and now_s >= self._detection_start_s:
            self._detect_baud_rate(data, now_s)
        return data

    def write(self, data: bytes) -> None:
        with suppress(serial.SerialTimeoutException):  # some receivers never read their input
            self._port.write(data)

    def close(self) -> None:
        self._port.close()

    def _schedule_detection(self, start_s: float) -> None:
        self._detection_start_s = start_s
        self._first_byte_s: float | None = None
        self._sample = b""

    def _detect_baud_rate(self, data: bytes, now_s: float) -> None:
        if data:
            self._first_byte_s = self._first_byte_s or now_s
            self._sample = (self._sample + data)[-_MAX_SAMPLE_BYTES:]
            if _TEXT_LINES.search(self._sample) or has_frame(self._sample):
                if not self.baud:
                    log.info("%s: detected %d baud", self.path, self._baud_rates[0])
                self.baud = self._baud_rates[0]
                self._schedule_detection(now_s + RECHECK_INTERVAL_S)
                return
        if self._has_detection_timed_out(now_s):
            self.baud = 0
            self._baud_rates.rotate(-1)
            with suppress(ValueError, OSError, _TermiosError):  # the port does not support the rate
                self._port.baudrate = self._baud_rates[0]
            self._schedule_detection(now_s)

    def _has_detection_timed_out(self, now_s: float) -> bool:
        since_first_byte_s = now_s - (self._first_byte_s or now_s)
        if self.baud:  # a detected rate changes only after noise, never after an idle line
            return since_first_byte_s > NO_FRAME_TIMEOUT_S and len(self._sample) >= _MIN_NOISE_BYTES
        is_idle = not self._sample and now_s - self._detection_start_s > NO_FRAME_TIMEOUT_S
        return since_first_byte_s > DETECTION_WINDOW_S or is_idle


def _open_port(path: str, baud: int) -> serial.Serial:
    try:
        if sys.platform == "linux":
            _reject_exclusive_port(path)
        return serial.Serial(path, baud, write_timeout=0.2, exclusive=True)
    except (ValueError, _TermiosError) as error:
        raise OSError(f"cannot set {baud} baud: {error}") from error
    except OSError as error:
        raise OSError(_MESSAGES_BY_ERRNO.get(error.errno or 0, str(error))) from error


def _reject_exclusive_port(path: str) -> None:
    """Raise EBUSY if `path` is in exclusive mode.

    The kernel exempts root from that mode, and two readers would each get half of the bytes.
    """
    import fcntl

    descriptor = os.open(path, os.O_RDONLY | os.O_NOCTTY | os.O_NONBLOCK)
    try:
        if any(fcntl.ioctl(descriptor, _TIOCGEXCL, bytes(4))):
            raise OSError(errno.EBUSY, _IN_USE_MESSAGE)
    finally:
        os.close(descriptor)
