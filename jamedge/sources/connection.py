"""The interface of a connection to a receiver, and its implementation for TCP."""

import socket
from typing import NamedTuple, Protocol
from urllib.parse import unquote, urlsplit

from jamedge.core.errors import InputError
from jamedge.core.urls import redact_credentials

CONNECT_TIMEOUT_S = 10.0
MAX_READ_BYTES = 65_536

# A peer that loses power sends no FIN, and a jammed receiver may send nothing for a long time.
# Keepalive probes distinguish the two within a minute.
_KEEPALIVE_OPTIONS = {"TCP_KEEPIDLE": 20, "TCP_KEEPINTVL": 10, "TCP_KEEPCNT": 3}


class Connection(Protocol):
    """An open connection. `read` and `write` raise `OSError` once it is lost."""

    path: str  # the receiver's device file, or empty if unknown
    baud: int | None  # the serial line's rate; None if unknown, and 0 during detection

    def read(self, timeout_s: float) -> bytes: ...

    def write(self, data: bytes) -> None: ...

    def close(self) -> None: ...


class Address(NamedTuple):
    """The parts of a tcp://, gpsd:// or ntrip:// URL."""

    host: str
    port: int
    path: str
    credentials: str  # "user:password", or empty

    @classmethod
    def from_url(cls, url: str, default_port: int = 0, default_host: str = "") -> "Address":
        """Parse `url`. Unlike in `parse_server_url`, the password may contain a literal / or @."""
        redacted_url = redact_credentials(url)
        credentials = url.partition("://")[2].rpartition("@")[0]
        try:
            parts = urlsplit(redacted_url)
            host, port = parts.hostname or default_host, parts.port or default_port
            host.encode("idna")
        except ValueError as error:
            raise InputError(f"{redacted_url}: {error}") from None
        if not (host and port):
            raise InputError(
                f"{redacted_url}: expected a host and a port, as in {parts.scheme}://HOST:PORT"
            )
        return cls(host, port, unquote(parts.path), unquote(credentials))


class TcpConnection:
    """A TCP socket that carries a receiver's bytes."""

    path = ""
    baud: int | None = None

    def __init__(self, address: Address) -> None:
        self._socket = socket.create_connection((address.host, address.port), CONNECT_TIMEOUT_S)
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
        for option, value in _KEEPALIVE_OPTIONS.items():
            if hasattr(socket, option):
                self._socket.setsockopt(socket.IPPROTO_TCP, getattr(socket, option), value)

    def read(self, timeout_s: float) -> bytes:
        self._socket.settimeout(timeout_s)
        try:
            data = self._socket.recv(MAX_READ_BYTES)
        except TimeoutError as error:
            if error.errno:  # ETIMEDOUT from the kernel; expiry of `timeout_s` sets no errno
                raise
            return b""
        if not data:
            raise ConnectionError("the peer closed the connection")
        return data

    def write(self, data: bytes) -> None:
        self._socket.sendall(data)

    def close(self) -> None:
        self._socket.close()
