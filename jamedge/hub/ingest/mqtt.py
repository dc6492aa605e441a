"""Uploads by MQTT. Workers share one subscription, so each upload goes to one of them."""

import logging
import ssl
from pathlib import Path
from typing import Any

from paho.mqtt.client import Client, MQTTMessage, MQTTv5
from paho.mqtt.enums import CallbackAPIVersion

from jamedge.core.errors import InputError
from jamedge.core.urls import parse_server_url
from jamedge.hub.ingest.packet_store import PacketResult
from jamedge.hub.ingest.write_queue import WriteQueue
from jamedge.report.ack import ACKS_TOPIC, REPORTS_TOPIC

log = logging.getLogger(__name__)


class MqttSubscriber:
    """Forwards uploads to `write_queue`, and publishes their receipts.

    The session is not persistent, because a device retransmits until it has a receipt.
    """

    def __init__(self, url: str, ca_path: Path | None, write_queue: WriteQueue) -> None:
        self.is_subscribed = False
        self._write_queue = write_queue
        self._suppress_warnings = False
        broker_url = parse_server_url(url, "--mqtt", ("mqtt",))
        self._host = broker_url.host
        client = self._client = Client(CallbackAPIVersion.VERSION2, protocol=MQTTv5)
        if broker_url.credentials:
            client.username_pw_set(*broker_url.credentials)
        if broker_url.uses_tls:
            try:
                client.tls_set_context(ssl.create_default_context(cafile=ca_path))
            except OSError as error:
                raise InputError(f"--mqtt-ca {ca_path}: {error.strerror}") from error
        client.on_connect = self._on_connect
        client.on_subscribe = self._on_subscribe
        client.on_connect_fail = lambda *_: self._handle_failure("cannot connect")
        client.on_disconnect = lambda *_: self._handle_failure("disconnected")
        client.on_message = self._on_message
        client.reconnect_delay_set(1, 4)
        client.connect_async(broker_url.host, broker_url.port)
        client.loop_start()

    def close(self) -> None:
        self._suppress_warnings = True
        self._client.disconnect()
        self._client.loop_stop()

    def _on_connect(self, client: Client, _data: Any, _flags: Any, reason: Any, _: Any) -> None:
        if reason.is_failure:
            self._handle_failure(str(reason))
        else:
            client.subscribe(f"$share/jamedge-hub/{REPORTS_TOPIC}/+", qos=1)

    def _on_subscribe(self, _client: Client, _data: Any, _id: int, reasons: Any, _: Any) -> None:
        if reasons[0].is_failure:
            self._handle_failure(f"subscription refused: {reasons[0]}")
        else:
            self.is_subscribed, self._suppress_warnings = True, False
            log.info("subscribed to uploads on the MQTT broker at %s", self._host)

    def _handle_failure(self, reason: str) -> None:
        if not self._suppress_warnings:
            log.warning("MQTT broker at %s: %s; retrying", self._host, reason)
        self.is_subscribed, self._suppress_warnings = False, True

    def _on_message(self, client: Client, _data: Any, message: MQTTMessage) -> None:
        topic = f"{ACKS_TOPIC}/{message.topic.rpartition('/')[2]}"

        def publish_receipts(results: list[PacketResult]) -> None:
            if results:  # at QoS 0, so that nothing is queued while the broker is unreachable
                client.publish(topic, b"".join(result.receipt for result in results))

        self._write_queue.submit_upload(bytes(message.payload), publish_receipts)
