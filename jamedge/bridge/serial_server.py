"""Serve the bridge protocol on a serial port."""

import logging
import sys
import time
from contextlib import suppress

import serial

from jamedge.bridge.host import Host
from jamedge.bridge.session import IDLE_TIMEOUT_S, Session
from jamedge.core.errors import InputError

_REOPEN_INTERVAL_S = 1.0
_DRIVER_BUFFER_BYTES = 4096
_BITS_PER_BYTE = 10  # 8N1
_PORT_ERRORS: tuple[type[Exception], ...] = (OSError,)
if sys.platform != "win32":
    import termios

    _PORT_ERRORS += (termios.error,)  # pyserial does not convert these to SerialException

log = logging.getLogger(__name__)


class SerialServer:
    """Serves one serial port, and reopens it after a disconnection.

    Raises:
        InputError: `device` cannot be opened at `baud` initially.
    """

    def __init__(self, host: Host, device: str, baud: int) -> None:
        self._host = host
        if baud <= 0:
            raise InputError(f"baud rate is {baud}; expected a positive number")
        write_timeout_s = 0.25 + _BITS_PER_BYTE * _DRIVER_BUFFER_BYTES / baud
        try:
            self._port = serial.Serial(
                device, baud, timeout=IDLE_TIMEOUT_S, write_timeout=write_timeout_s, exclusive=True
            )
        except (OSError, ValueError, OverflowError) as error:
            raise InputError(f"cannot open {device} at {baud} baud: {error}") from error

    def serve_forever(self) -> None:
        session = Session(self._host)
        while True:
            try:
                if data := self._port.read(self._port.in_waiting or 1):
                    self._write_replies(session.feed(data))
                else:
                    session.mark_idle()
            except _PORT_ERRORS as error:
                log.warning("waiting to reopen %s: %s", self._port.port, error)
                session.mark_idle()
                self._reopen_port()
            if session.is_rejected:  # there is no connection to close, so start a new session
                session = Session(self._host)

    def _write_replies(self, replies: bytes) -> None:
        # Without the write timeout, a USB device that never reads would block this thread, and
        # so its own reports, indefinitely.
        try:
            for offset in range(0, len(replies), _DRIVER_BUFFER_BYTES):
                self._port.write(replies[offset : offset + _DRIVER_BUFFER_BYTES])
        except serial.SerialTimeoutException:
            self._port.reset_output_buffer()

    def _reopen_port(self) -> None:
        self._port.close()
        while not self._port.is_open:
            time.sleep(_REOPEN_INTERVAL_S)
            with suppress(*_PORT_ERRORS):
                self._port.open()
        log.info("reopened %s", self._port.port)
