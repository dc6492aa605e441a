"""A connection to one mount point of an NTRIP caster, version 1 or 2.

HTTP libraries cannot be used: a version 1 caster responds with "ICY 200 OK", which is not HTTP.
"""

import base64
import re
import time
from urllib.parse import quote

from jamedge.core.errors import InputError
from jamedge.core.version import __version__
from jamedge.sources.connection import CONNECT_TIMEOUT_S, Address, TcpConnection

DEFAULT_PORT, DEFAULT_TLS_PORT = 2101, 443

_MAX_HEADER_BYTES = 16_384
_HEADER = re.compile(rb"ICY 200[^\n]*\n(\r\n)?|.*?\r?\n\r?\n|(ERROR|SOURCETABLE).*?\n", re.DOTALL)
_CHUNK_SIZE_LINE = re.compile(rb"(?:\r\n)?([0-9a-fA-F]{1,8})[^\r\n]*\r\n")


class NtripConnection(TcpConnection):
    """Reads the mount point in `address.path`.

    Raises:
        InputError: The mount point is missing or unknown, or the credentials are rejected.
    """

    def __init__(self, address: Address, use_tls: bool) -> None:
        mount_point = address.path.strip("/")
        if not mount_point:
            raise InputError("expected a mount point, as in ntrip://USER:PASSWORD@HOST:2101/MOUNT")
        super().__init__(address)
        self._buffer = b""
        self._remaining_chunk_bytes = 0
        try:
            if use_tls:
                import ssl

                context = ssl.create_default_context()
                self._socket = context.wrap_socket(self._socket, server_hostname=address.host)
            super().write(_build_request(address, mount_point))
            header = self._read_header().lower()
            _validate_response(header, mount_point)
        except (OSError, InputError):
            self.close()
            raise
        self._is_chunked = bool(re.search(rb"\ntransfer-encoding:\s*chunked", header))

    def read(self, timeout_s: float) -> bytes:
        if not (data := self._extract_payload()):
            self._buffer += super().read(timeout_s)
            data = self._extract_payload()
        return data

    def write(self, data: bytes) -> None:
        """Discard `data`, because a caster forwards nothing to the receiver."""

    def _read_header(self) -> bytes:
        deadline_s = time.monotonic() + CONNECT_TIMEOUT_S
        while not (header := _HEADER.match(self._buffer)):
            if len(self._buffer) > _MAX_HEADER_BYTES or time.monotonic() > deadline_s:
                raise ConnectionError(
                    f"no NTRIP response header within {CONNECT_TIMEOUT_S:g} s "
                    f"and {_MAX_HEADER_BYTES} bytes"
                )
            self._buffer += super().read(1.0)
        self._buffer = self._buffer[header.end() :]
        return header[0]

    def _extract_payload(self) -> bytes:
        """Remove and return the buffered stream bytes, without HTTP's chunk framing."""
        if not self._is_chunked:
            payload, self._buffer = self._buffer, b""
            return payload
        payload = b""
        while self._buffer:
            if self._remaining_chunk_bytes:
                fragment = self._buffer[: self._remaining_chunk_bytes]
                payload, self._buffer = payload + fragment, self._buffer[len(fragment) :]
                self._remaining_chunk_bytes -= len(fragment)
            elif size_line := _CHUNK_SIZE_LINE.match(self._buffer):
                self._remaining_chunk_bytes = int(size_line[1], 16)
                self._buffer = self._buffer[size_line.end() :]
            elif len(self._buffer) > _MAX_HEADER_BYTES and not payload:
                raise ConnectionError("the caster sent an invalid HTTP chunk size")
            else:
                break
        return payload


def _build_request(address: Address, mount_point: str) -> bytes:
    host = f"[{address.host}]" if ":" in address.host else address.host.encode("idna").decode()
    lines = [
        f"GET /{quote(mount_point)} HTTP/1.1",
        f"Host: {host}:{address.port}",
        "Ntrip-Version: Ntrip/2.0",
        f"User-Agent: NTRIP jamedge/{__version__}",
        "Connection: close",
    ]
    if credentials := address.credentials:
        credentials = credentials if ":" in credentials else f"{credentials}:"
        lines.append(f"Authorization: Basic {base64.b64encode(credentials.encode()).decode()}")
    return "\r\n".join([*lines, "", ""]).encode()


def _validate_response(header: bytes, mount_point: str) -> None:
    status_line = header.partition(b"\n")[0].strip()
    if re.search(rb" 40[13]\b|bad password", status_line):
        raise InputError("the caster rejected the user name or password")
    # A caster may respond to an unknown or inactive mount point with its source table.
    if b"sourcetable" in header or b" 404" in status_line:
        raise InputError(f"the caster currently has no mount point {mount_point}")
    if not re.match(rb"(icy|http/1\.\d) 200", status_line):
        status = status_line[:80].decode("ascii", "replace")
        raise ConnectionError(f"unexpected status from the caster: {status!r}")
