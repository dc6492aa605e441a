"""An HTTP server with scripted responses. tests/device uploads to the real hub."""

import threading
import time
from contextlib import closing, contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import NamedTuple

from jamedge.report import packet
from jamedge.report.ack import Outcome, encode_receipt
from jamedge.report.upload import Uploader
from tests.report.samples import KEY, create_enrolment


class Request(NamedTuple):
    time_s: float
    path: str
    body: bytes
    client_port: int


def create_ack(body, outcome=Outcome.STORED, key=KEY):
    return b"".join(
        encode_receipt(encoded, outcome, key) for encoded in packet.split_packets(body)[0]
    )


class _RequestHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.requests.append(
            Request(time.monotonic(), self.path, body, self.client_address[1])
        )
        response = self.server.respond(body)
        if response is None:  # close the connection with no response
            self.close_connection = True
            return
        status, content, headers = response
        self.send_response(status)
        for name, value in {"Content-Length": len(content), **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(content)
        self.close_connection = self.server.should_close_connection

    def log_message(self, *_):
        pass


@contextmanager
def start_scripted_server(tls_context=None):
    with ThreadingHTTPServer(("127.0.0.1", 0), _RequestHandler) as server:
        if tls_context:
            server.socket = tls_context.wrap_socket(server.socket, server_side=True)
        server.url = f"http{'s' if tls_context else ''}://127.0.0.1:{server.server_port}"
        server.requests, server.should_close_connection = [], False
        server.respond = lambda body: (200, create_ack(body), {})
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()


def upload_once(spool, url, timeout_s=20, **options):
    with closing(Uploader(spool, create_enrolment(url, **options), timeout_s)) as uploader:
        uploader.send()


def decode_received_packets(server):
    return [
        packet.decode(encoded)
        for request in server.requests
        for encoded in packet.split_packets(request.body)[0]
    ]
