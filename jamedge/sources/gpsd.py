"""A connection through gpsd. Its raw mode forwards the receiver's bytes, including AGC."""

import json
import re
import time
from typing import Any

from jamedge.sources.connection import CONNECT_TIMEOUT_S, Address, TcpConnection

DEFAULT_PORT = 2947

# gpsd interleaves its JSON responses with the receiver's bytes.
_RESPONSE_PREFIX = b'{"class":"'
_RESPONSE = re.compile(rb'\{"class":"[ -~]{1,16384}?\}\r\n')
_INCOMPLETE_RESPONSE = re.compile(rb'\{"class":"[ -~]{0,16384}\r?\Z')
# gpsd also lists PPS lines and network correction sources as devices.
_NON_RECEIVER_PREFIXES = ("/dev/pps", "ntrip:", "dgpsip:")


class GpsdConnection(TcpConnection):
    """Reads the device in `address.path`, or gpsd's first receiver if that is empty."""

    def __init__(self, address: Address) -> None:
        super().__init__(address)
        self._requested_path = "/" + address.path.lstrip("/") if address.path.strip("/") else ""
        self._buffer = b""
        self._is_deactivated = False
        try:
            super().write(b"?DEVICES;\n")
            deadline_s = time.monotonic() + CONNECT_TIMEOUT_S
            while not self.path:
                if time.monotonic() > deadline_s:
                    raise ConnectionError(
                        f"no gpsd DEVICES response from {address.host}:{address.port} "
                        f"within {CONNECT_TIMEOUT_S:g} s"
                    )
                self.read(1.0)
        except OSError:
            self.close()
            raise

    def read(self, timeout_s: float) -> bytes:
        """Return the receiver's bytes, without gpsd's responses."""
        if self._is_deactivated:
            raise ConnectionError(f"gpsd deactivated {self.path}")
        data = self._buffer + super().read(timeout_s)
        data = _RESPONSE.sub(self._consume_response, data)
        end_index = _find_incomplete_response(data)
        self._buffer = data[end_index:]
        return data[:end_index]

    def write(self, data: bytes) -> None:
        self._send_command("DEVICE", path=self.path, hexdata=data.hex())

    def _send_command(self, name: str, **values: object) -> None:
        super().write(f"?{name}={json.dumps(values, separators=(',', ':'))};\n".encode())

    def _consume_response(self, match: re.Match[bytes]) -> bytes:
        try:
            response = json.loads(match[0])
            if response["class"] == "DEVICES":
                self._select_device(response["devices"])
            elif response["class"] == "DEVICE" and response.get("path") == self.path:
                self.baud = int(response.get("bps") or 0) or self.baud
                # This ends the connection, because the device may reappear at another path.
                self._is_deactivated = response.get("activated") == 0
        except (ValueError, KeyError, TypeError, RecursionError):
            pass
        return b""

    def _select_device(self, devices: list[dict[str, Any]]) -> None:
        if self.path:
            return
        requested_path = self._requested_path
        for device in devices:
            path = str(device["path"])
            is_receiver = not path.startswith(_NON_RECEIVER_PREFIXES)
            if requested_path in (path, f"/{path}") if requested_path else is_receiver:
                self.path, self.baud = path, int(device.get("bps") or 0) or None
                self._send_command("WATCH", enable=True, raw=2, device=path)
                return
        raise ConnectionError(f"gpsd has no receiver {requested_path}".rstrip())


def _find_incomplete_response(data: bytes) -> int:
    """Return the index of a response that the next read may complete, or `len(data)`."""
    if response := _INCOMPLETE_RESPONSE.search(data):
        return response.start()
    # If a receiver's frame ends in "{", that byte is delayed until the next read.
    index = data.rfind(b"{", -len(_RESPONSE_PREFIX))
    return index if index >= 0 and _RESPONSE_PREFIX.startswith(data[index:]) else len(data)
