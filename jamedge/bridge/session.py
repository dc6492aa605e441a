"""The protocol state of one connection, as bytes in and bytes out."""

import hmac
import logging

from jamedge.bridge.host import Host
from jamedge.bridge.sensor import Sensor
from jamedge.core.errors import InputError
from jamedge.formats.bridge.encoder import encode_error
from jamedge.formats.bridge.framing import FrameReader, encode_frame
from jamedge.formats.bridge.parser import MessageParser
from jamedge.formats.bridge.protocol import (
    CLOSED,
    MAX_NAME_BYTES,
    WELCOME,
    Bye,
    ClientMessage,
    Hello,
)

IDLE_TIMEOUT_S = 120.0  # a client that sends nothing for this long counts as disconnected

log = logging.getLogger(__name__)


class Session:
    """Handles one client's frames. It reads no clock, so equal frames give equal verdicts.

    Args:
        host: Provides the client's sensor.
        token: If not empty, the first message must be a hello with this token.
    """

    def __init__(self, host: Host, token: str = "") -> None:
        self.is_authenticated = not token
        self.is_rejected = False  # the server should close the connection, if it can
        self._host = host
        self._token = token.encode()
        self._frame_reader = FrameReader()
        self._parser = MessageParser()
        self._sensor: Sensor | None = None
        self._last_logged_error = ""

    @property
    def skipped_bytes(self) -> int:
        return self._frame_reader.skipped_bytes

    def feed(self, data: bytes) -> bytes:
        """Process the client's bytes, which may be split anywhere. Return the reply frames."""
        replies = []
        for frame in self._frame_reader.feed(data):
            if self.is_rejected:
                break
            try:
                message = self._parser.parse_frame(frame)
                if message is not None:
                    replies.append(self._handle_message(message))
            except (InputError, OSError) as error:
                self.is_rejected |= not self.is_authenticated
                replies.append(encode_error(str(error)))
                if str(error) != self._last_logged_error:
                    self._last_logged_error = str(error)
                    log.warning("sent an error to a client: %s", error)
        return b"".join(replies)

    def disconnect(self) -> bytes:
        """End the connection, and return the final reply frames.

        A named client's sensor is kept for a reconnect. An unnamed client's sensor is closed.
        """
        sensor, self._sensor = self._sensor, None
        if sensor is None:
            return b""
        if not sensor.hello.device:
            return self._host.close_sensor(sensor, self)
        with sensor.lock:
            if sensor.owner is self:
                sensor.owner = None
                sensor.mark_idle()
        return b""

    def mark_idle(self) -> None:
        """Record that input has stopped on a serial port, which has no connection to close."""
        if self._sensor:
            with self._sensor.lock:
                if self._sensor.owner is self:
                    self._sensor.mark_idle()

    def _handle_message(self, message: ClientMessage) -> bytes:
        if isinstance(message, Hello):
            return self._handle_hello(message)
        if not self.is_authenticated:
            raise InputError("this bridge needs a hello with its token first")
        if isinstance(message, Bye):
            sensor, self._sensor = self._sensor, None
            final_replies = self._host.close_sensor(sensor, self) if sensor else b""
            return final_replies + encode_frame(CLOSED)
        self._sensor = self._sensor or self._host.acquire_sensor(Hello(), self)
        with self._sensor.lock:
            self._require_ownership(self._sensor)
            return self._sensor.process_message(message)

    def _handle_hello(self, hello: Hello) -> bytes:
        if not (self.is_authenticated or hmac.compare_digest(hello.token.encode(), self._token)):
            raise InputError("the token is wrong")
        self.is_authenticated = True
        if max(len(hello.device.encode()), len(hello.receiver.encode())) > MAX_NAME_BYTES:
            raise InputError(f"a device or receiver name is over {MAX_NAME_BYTES} bytes")
        final_replies = b""
        if not (self._sensor and self._sensor.has_same_receiver(hello)):
            final_replies = self.disconnect()
            self._sensor = self._host.acquire_sensor(hello, self)
        with self._sensor.lock:
            self._require_ownership(self._sensor)
            self._sensor.set_sharing(hello.share)
        return final_replies + encode_frame(WELCOME)

    def _require_ownership(self, sensor: Sensor) -> None:
        if sensor.owner is not self:
            self.is_rejected = True
            raise InputError(
                f"another client connected as {sensor.hello.device!r}, or the bridge is stopping"
            )
