import base64
import hmac
import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from tests.hub.fleet import serve_fleet
from tests.services import wait_until


class WebhookHandler(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        status = self.server.statuses.pop(0) if self.server.statuses else 204
        if status == 204:
            self.server.requests.append((self.path, self.headers, body))
        self.send_response(status)
        self.send_header("Location", "/redirected")
        self.end_headers()

    def log_message(self, *_):
        pass


@pytest.fixture
def receiver():
    with HTTPServer(("127.0.0.1", 0), WebhookHandler) as server:
        server.statuses, server.requests = [], []
        server.url = f"http://127.0.0.1:{server.server_port}/hook?token=1"
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


def wait_for_event_kinds(receiver, count):
    wait_until(lambda: len(receiver.requests) >= count)
    return [json.loads(body)["kind"] for *_, body in receiver.requests]


def test_signed_events_are_delivered_after_receiver_failure_and_restart(tmp_path, receiver):
    receiver.statuses = [503] * 99
    options = {"webhook_url": receiver.url, "webhook_secret": "sesame"}
    with serve_fleet(tmp_path, **options) as fleet:
        fleet.post_packets(fleet.simulate_jammer(fleet.now_s - 3600))
        wait_until(lambda: len(receiver.statuses) < 99)
    receiver.statuses = [302]
    with serve_fleet(tmp_path, **options):
        stages = ["started", "confirmed", "located", "ended"]
        assert wait_for_event_kinds(receiver, 4) == [f"incident.{stage}" for stage in stages]
    assert "/redirected" not in [path for path, *_ in receiver.requests]
    path, headers, body = receiver.requests[2]
    assert path == "/hook?token=1"
    assert (
        headers["X-Jamedge-Signature"] == "sha256=" + hmac.digest(b"sesame", body, "sha256").hex()
    )
    assert json.loads(body)["incident"]["jammers"][0]["located"]


def test_offline_device_posts_event(tmp_path, receiver):
    with serve_fleet(tmp_path, webhook_url=receiver.url) as fleet:
        fleet.post_packets([fleet.create_heartbeat("north", 1, next_s=1)])
        assert wait_for_event_kinds(receiver, 1) == ["device.quiet"]
        assert json.loads(receiver.requests[0][2])["device"]["name"] == "north"


def test_url_credentials_are_sent_and_proxy_variables_are_ignored(tmp_path, receiver, monkeypatch):
    for name in ("http_proxy", "HTTP_PROXY", "all_proxy"):
        monkeypatch.setenv(name, f"http://127.0.0.1:{receiver.server_port}")
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    url = receiver.url.replace("://", "://h%C3%BCb:a%40b@")
    with serve_fleet(tmp_path, webhook_url=url) as fleet:
        fleet.post_packets(fleet.simulate_jammer(fleet.now_s, indices=[0]))
        assert wait_for_event_kinds(receiver, 1) == ["incident.started"]
    path, headers, _ = receiver.requests[0]
    assert path == "/hook?token=1"  # a proxy would receive the absolute URL
    assert headers["Authorization"] == "Basic " + base64.b64encode("hüb:a@b".encode()).decode()


def test_permanently_rejected_event_is_skipped(tmp_path, receiver):
    receiver.statuses = [422]
    with serve_fleet(tmp_path, webhook_url=receiver.url) as fleet:
        fleet.post_packets(fleet.simulate_jammer(fleet.now_s))
        assert wait_for_event_kinds(receiver, 2) == ["incident.confirmed", "incident.located"]
