"""Upload through an MQTT broker. The broker's PUBACK is ignored."""

import ssl
import time
from collections import deque
from collections.abc import Generator, Iterator

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from jamedge.core.urls import ServerUrl
from jamedge.report.ack import ACKS_TOPIC, REPORTS_TOPIC

_KEEPALIVE_S = 300  # heartbeats are more frequent, so the client needs no network thread


class MqttTransport:
    """Publishes uploads, and subscribes to the acknowledgements for `device_id`."""

    retry_after_s = 0.0

    def __init__(
        self, url: ServerUrl, device_id: int, tls_context: ssl.SSLContext | None, timeout_s: float
    ) -> None:
        self._url = url
        self._device_id = device_id
        self._tls_context = tls_context
        self._timeout_s = timeout_s
        self._client: Client | None = None
        self._responses: deque[bytes] = deque()
        self._connect_error = ""

    def send_upload(self, body: bytes) -> Generator[bytes, None, None]:
        try:
            if self._client and self._client.loop(0):  # dropped while idle, so reconnect
                self.close()
            client = self._client or self._connect()
            client.publish(f"{REPORTS_TOPIC}/{self._device_id}", body, qos=1)
            for _ in self._poll_network(client, "no receipt from the hub through the broker"):
                while self._responses:
                    yield self._responses.popleft()
        except OSError:
            self.close()
            raise

    def close(self) -> None:
        if self._client:
            self._client.disconnect()
            if connection := self._client.socket():
                connection.close()
        self._client = None

    def _connect(self) -> Client:
        # The broker assigns the client id, so cloned SD cards do not disconnect each other.
        client = self._client = Client(CallbackAPIVersion.VERSION2, reconnect_on_failure=False)
        client.connect_timeout = self._timeout_s
        client.on_connect = lambda _client, _data, _flags, reason, _properties: (
            self._record_connect_result(reason)
        )
        client.on_message = lambda _client, _data, message: self._responses.append(
            bytes(message.payload)
        )
        if self._url.credentials:
            client.username_pw_set(*self._url.credentials)
        if self._tls_context:
            client.tls_set_context(self._tls_context)
        self._connect_error = ""
        client.connect(self._url.host, self._url.port, _KEEPALIVE_S)
        for _ in self._poll_network(client, "no CONNACK from the broker"):
            if client.is_connected():  # an earlier write would lose the reason for a refusal
                break
        client.subscribe(f"{ACKS_TOPIC}/{self._device_id}")
        return client

    def _poll_network(self, client: Client, timeout_message: str) -> Iterator[None]:
        """Run the network loop, and yield after each iteration, until `timeout_s` has passed."""
        deadline_s = time.monotonic() + self._timeout_s
        while (remaining_s := deadline_s - time.monotonic()) > 0:
            if client.loop(remaining_s):
                raise ConnectionError(self._connect_error or "the broker closed the connection")
            yield
        raise TimeoutError(f"{timeout_message} within {self._timeout_s:g} s")

    def _record_connect_result(self, reason: ReasonCode) -> None:
        self._connect_error = (
            f"the broker refused the connection: {reason}" if reason.is_failure else ""
        )
