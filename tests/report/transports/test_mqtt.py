import ssl
import threading

import pytest
import trustme
from paho.mqtt.client import CallbackAPIVersion, Client

from tests.report.scripted_hub import (
    create_ack,
    upload_once,
)
from tests.services import Mosquitto


def test_upload_over_tls_needs_hub_receipt_despite_broker_puback(spool, tmp_path):
    authority, pem_path = trustme.CA(), tmp_path / "broker.pem"
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(pem_path)
    ca = authority.cert_pem.bytes().decode()
    with Mosquitto(tmp_path, f"certfile {pem_path}", f"keyfile {pem_path}") as broker:
        url = broker.url.replace("mqtt", "mqtts")
        with pytest.raises(OSError, match="CERTIFICATE_VERIFY_FAILED"):
            upload_once(spool, url)
        with pytest.raises(OSError, match="no receipt"):
            upload_once(spool, url, timeout_s=2, ca=ca)
        assert len(spool) == 10
        hub, subscribed = Client(CallbackAPIVersion.VERSION2), threading.Event()
        hub.tls_set_context(ssl.create_default_context(cadata=ca))
        hub.on_subscribe = lambda *_: subscribed.set()
        hub.on_message = lambda _client, _data, message: hub.publish(
            "jamedge/v1/acks/17", create_ack(message.payload)
        )
        hub.connect("127.0.0.1", broker.port)
        hub.subscribe("jamedge/v1/reports/17")
        hub.loop_start()
        assert subscribed.wait(30)
        upload_once(spool, url, ca=ca)
        hub.disconnect()
        hub.loop_stop()
    assert len(spool) == 0


def test_refused_login_raises_error_with_reason(spool, tmp_path):
    broker = Mosquitto(tmp_path, "allow_anonymous false")
    with broker, pytest.raises(OSError, match="Not authorized"):
        upload_once(spool, broker.url)
    assert len(spool) == 10
