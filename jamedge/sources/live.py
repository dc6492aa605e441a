"""Live input, with reconnection, from a serial port, TCP, gpsd or an NTRIP caster."""

import os
import re
import time
from collections.abc import Callable, Generator
from typing import TYPE_CHECKING

from jamedge.core.backoff import Backoff
from jamedge.core.errors import InputError
from jamedge.core.urls import redact_credentials

if TYPE_CHECKING:
    from jamedge.sources.connection import Connection

READ_TIMEOUT_S = 1.2  # just over a second, so that a read from a 1 Hz receiver never times out
_INITIAL_CONNECTION_TIMEOUT_S = 3.0
_INITIAL_RETRY_DELAY_S = 0.25
_MAX_RETRY_DELAY_S = 5.0
_MAX_REJECTED_RETRY_DELAY_S = 120.0  # casters ban clients that repeatedly send a wrong password

_URL_SCHEME = re.compile(r"(serial|tcp|gpsd|ntrips?)://", re.IGNORECASE)
_SERIAL_PATH = re.compile(
    r"/dev/(tty.|serial|cu\.|pts/|rfcomm|gps)|(\\\\\.\\)?COM\d+$", re.IGNORECASE
)


def is_live(source: str) -> bool:
    """Return whether `source` is a URL or a serial port, present or not, rather than a file."""
    if _URL_SCHEME.match(source) or _SERIAL_PATH.match(source):
        return True
    if source.startswith(("/dev/std", "/dev/fd/")):  # these may link to the user's terminal
        return False
    return os.path.islink(source) and bool(_SERIAL_PATH.match(os.path.realpath(source)))


def open_live(
    source: str, *, configure: bool = False, retry_initial_connection: bool = False
) -> Generator[bytes, None, None]:
    """Read a live receiver until the generator is closed, and reconnect after each failure.

    Args:
        source: A serial device, or a serial, tcp, gpsd, ntrip or ntrips URL.
        configure: Enable the u-blox messages that the detector uses, in the receiver's RAM only.
        retry_initial_connection: Retry the first connection indefinitely, instead of for 3 s.

    Yields:
        The receiver's bytes, and an empty chunk about once a second while none arrive.

    Raises:
        InputError: During iteration, if `source` is malformed, or if the first connection fails
            and `retry_initial_connection` is False.
    """
    import logging

    log = logging.getLogger(__name__)
    connect, source_name = create_connector(source), redact_credentials(source)
    deadline_s = (
        None if retry_initial_connection else time.monotonic() + _INITIAL_CONNECTION_TIMEOUT_S
    )
    backoff, logged_cause = Backoff(_INITIAL_RETRY_DELAY_S), ""
    while True:
        try:
            connection = connect()
            deadline_s, has_data = None, False
            for data in _read_connection(connection, configure):
                if data and not has_data:
                    log.info("%s: reading", source_name)
                    backoff.reset()
                    logged_cause, has_data = "", True
                yield data
        except (OSError, InputError) as error:
            is_rejected = isinstance(error, InputError)
            cause = getattr(error, "strerror", None) or str(error)
            if deadline_s is None:
                if cause != logged_cause:
                    log.warning("%s: %s; retrying", source_name, cause)
                    logged_cause = cause
                max_delay_s = _MAX_REJECTED_RETRY_DELAY_S if is_rejected else _MAX_RETRY_DELAY_S
                delay_s = backoff.record_failure(max_delay_s)
            elif is_rejected or time.monotonic() > deadline_s:
                raise InputError(f"{source_name}: {cause}") from error
            else:
                delay_s = _INITIAL_RETRY_DELAY_S
            yield from _sleep_with_empty_chunks(delay_s)


def create_connector(source: str) -> "Callable[[], Connection]":
    """Return a function that connects to `source`. Raise `InputError` if it is malformed."""
    match = _URL_SCHEME.match(source)
    scheme = match[1].lower() if match else "serial"
    if scheme == "serial":
        from jamedge.sources.serial_port import create_serial_connector

        return create_serial_connector(source[match.end() :] if match else source)
    from jamedge.sources.connection import Address, TcpConnection

    if scheme == "tcp":
        address = Address.from_url(source)
        return lambda: TcpConnection(address)
    if scheme == "gpsd":
        from jamedge.sources import gpsd

        address = Address.from_url(source, gpsd.DEFAULT_PORT, default_host="localhost")
        return lambda: gpsd.GpsdConnection(address)
    from jamedge.sources import ntrip

    use_tls = scheme == "ntrips"
    address = Address.from_url(source, ntrip.DEFAULT_TLS_PORT if use_tls else ntrip.DEFAULT_PORT)
    return lambda: ntrip.NtripConnection(address, use_tls)


def _read_connection(connection: "Connection", configure: bool) -> Generator[bytes, None, None]:
    try:
        setup = None
        if configure:
            from jamedge.sources.ublox_setup import UbloxSetup

            setup = UbloxSetup(connection)
        last_yield_s = time.monotonic()
        while True:
            data = connection.read(READ_TIMEOUT_S)
            now_s = time.monotonic()
            if setup:
                setup.process_input(data, now_s)
            # `read` also returns b"" before its timeout, if it has buffered or removed every byte.
            if data or now_s - last_yield_s >= 1.0:
                last_yield_s = now_s
                yield data
    finally:
        connection.close()


def _sleep_with_empty_chunks(duration_s: float) -> Generator[bytes, None, None]:
    while duration_s > 0:
        time.sleep(min(duration_s, 1.0))
        duration_s -= 1.0
        yield b""
