"""Serve the bridge protocol on a TCP port, with a thread for each client."""

import logging
import socket
import ssl
import threading
import time
from contextlib import suppress

from jamedge.bridge.host import Host
from jamedge.bridge.session import IDLE_TIMEOUT_S, Session
from jamedge.core.errors import InputError
from jamedge.core.urls import is_loopback
from jamedge.formats.bridge.encoder import encode_error

DEFAULT_ADDRESS = "127.0.0.1"
DEFAULT_PORT = 8643
MAX_CLIENTS = 128
MIN_TOKEN_LENGTH = 16  # too long to guess over a network
HELLO_TIMEOUT_S = 5.0  # for a hello with the token
_READ_BYTES = 4096  # also bounds the replies that one read can cause

log = logging.getLogger(__name__)


class TcpServer:
    """Listens from construction, and accepts clients in `serve_forever`.

    Raises:
        InputError: `token` is too short, or is empty although `address` is not loopback; or the
            port cannot be bound.
    """

    def __init__(
        self,
        host: Host,
        address: str = DEFAULT_ADDRESS,
        port: int = DEFAULT_PORT,
        token: str = "",
        tls_context: ssl.SSLContext | None = None,
    ) -> None:
        if not token and not is_loopback(address):
            raise InputError(f"listening on {address!r} needs a token; see --token-file")
        if 0 < len(token) < MIN_TOKEN_LENGTH:
            raise InputError(f"the token needs at least {MIN_TOKEN_LENGTH} characters")
        family = socket.AF_INET6 if ":" in address else socket.AF_INET
        try:
            self._listener = socket.create_server((address, port), family=family)
        except (OSError, OverflowError) as error:
            raise InputError(f"cannot listen on {address} port {port}: {error}") from error
        self.port: int = self._listener.getsockname()[1]
        self._host, self._token, self._tls_context = host, token, tls_context
        self._client_slots = threading.Semaphore(MAX_CLIENTS)

    def serve_forever(self) -> None:
        while True:
            try:
                connection, peer = self._listener.accept()
            except OSError as error:  # such as no free file descriptor
                log.warning("cannot accept a client: %s", error)
                time.sleep(1)
                continue
            if self._client_slots.acquire(blocking=False):
                threading.Thread(
                    target=self._handle_client, args=(connection, peer[0]), daemon=True
                ).start()
            else:
                message = f"the bridge is at its limit of {MAX_CLIENTS} clients"
                with connection, suppress(OSError):
                    connection.send(encode_error(message))

    def _handle_client(self, connection: socket.socket, peer_address: str) -> None:
        session = Session(self._host, self._token)
        log.info("%s connected", peer_address)
        try:
            connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            connection.settimeout(HELLO_TIMEOUT_S)
            if self._tls_context:
                connection = self._tls_context.wrap_socket(connection, server_side=True)
            _serve_connection(connection, session)
        except OSError as error:
            log.info("%s: %s", peer_address, error)
        finally:
            self._client_slots.release()
            connection.close()
            session.disconnect()
            log.info(
                "%s disconnected; skipped %d bytes outside valid frames",
                peer_address,
                session.skipped_bytes,
            )


def _serve_connection(connection: socket.socket, session: Session) -> None:
    hello_deadline_s = time.monotonic() + HELLO_TIMEOUT_S
    while not session.is_rejected:
        deadline_s = (
            time.monotonic() + IDLE_TIMEOUT_S if session.is_authenticated else hello_deadline_s
        )
        data = _receive_before(connection, deadline_s)
        if not data:
            connection.sendall(session.disconnect())
            return
        connection.sendall(session.feed(data))
    # Closing with unread input resets the connection, which can discard the error frame.
    connection.shutdown(socket.SHUT_WR)
    drain_deadline_s = time.monotonic() + HELLO_TIMEOUT_S
    while _receive_before(connection, drain_deadline_s):
        pass


def _receive_before(connection: socket.socket, deadline_s: float) -> bytes:
    if (remaining_s := deadline_s - time.monotonic()) <= 0:
        raise TimeoutError("timed out")
    connection.settimeout(remaining_s)
    return connection.recv(_READ_BYTES)
