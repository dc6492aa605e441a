from contextlib import closing
from dataclasses import replace

import trustme
from paho.mqtt.publish import single

from jamedge.report.ack import MAX_UPLOAD_BYTES, Outcome, read_ack
from jamedge.report.transports.factory import open_transport
from tests.hub.fleet import create_report, serve_fleet
from tests.services import Mosquitto, wait_until


def test_upload_is_stored_when_tls_broker_starts_after_hub(tmp_path):
    authority = trustme.CA()
    ca_path, certificate_path = tmp_path / "ca.pem", tmp_path / "broker.pem"
    authority.cert_pem.write_to_path(ca_path)
    authority.issue_cert("127.0.0.1").private_key_and_cert_chain_pem.write_to_path(certificate_path)
    broker = Mosquitto(tmp_path, f"certfile {certificate_path}", f"keyfile {certificate_path}")
    url = f"mqtts://127.0.0.1:{broker.port}"
    with serve_fleet(tmp_path / "hub", mqtt_url=url, mqtt_ca=ca_path) as fleet:
        assert fleet.client.get("/healthz").status_code == 503
        with broker:
            wait_until(lambda: fleet.client.get("/healthz").is_success)
            for invalid_body in (bytes(MAX_UPLOAD_BYTES + 1), b"hello"):
                broker_options = {
                    "hostname": "127.0.0.1",
                    "port": broker.port,
                    "tls": {"ca_certs": ca_path},
                }
                single("jamedge/v1/reports/1", invalid_body, qos=1, **broker_options)
            enrolment = replace(fleet.get_enrolment("north"), url=url, ca=ca_path.read_text())
            packets = fleet.create_packets("north", [create_report(fleet.now_s)])
            with closing(open_transport(enrolment, 30)) as transport:
                ack = next(transport.send_upload(packets[0]))
            assert read_ack(ack, packets, enrolment.key) == {packets[0]: Outcome.STORED}
            refused = fleet.get_counters()["refused"]
            assert (refused["oversized"], refused["malformed"]) == (1, 1)
