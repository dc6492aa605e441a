"""The HTTP server: its socket, TLS configuration, public address and initial login."""

import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import NamedTuple

import uvicorn

from jamedge.core.errors import InputError
from jamedge.core.filesystem import write_atomically
from jamedge.core.urls import is_loopback
from jamedge.hub.api.security_headers import build_security_headers
from jamedge.hub.settings import Settings
from jamedge.hub.storage import registry
from jamedge.hub.storage.database import Database
from jamedge.hub.tls import issue_server_certificate
from jamedge.hub.worker import start_worker

_WILDCARD_HOSTS = ("0.0.0.0", "::")
_INITIAL_USER = "admin"


class HubServer(NamedTuple):
    """A running hub."""

    public_url: str  # the address that devices and browsers use
    listen_url: str
    database: Database
    login_path: Path | None  # the initial login, if this start created one
    thread: threading.Thread


@contextmanager
def start_hub(settings: Settings) -> Iterator[HubServer]:
    """Serve on background threads until the block ends.

    Raises:
        InputError: The database, the port or the certificate cannot be opened.
    """
    with (
        closing(Database(settings.data_directory, settings.database_url)) as database,
        _bind_socket(settings) as listener,
        start_worker(database, settings) as app,
    ):
        host_names = _list_host_names(settings)
        certificate_path, ca_pem = _get_certificate(settings, host_names)
        host = f"[{host_names[0]}]" if ":" in host_names[0] else host_names[0]
        scheme = "https" if certificate_path else "http"
        listen_url = f"{scheme}://{host}:{listener.getsockname()[1]}"
        public_url = (settings.public_url or listen_url).rstrip("/")
        config = uvicorn.Config(
            app,
            ssl_certfile=certificate_path,
            ssl_keyfile=settings.tls_key,
            headers=list(build_security_headers(settings).items()),
            log_config=None,
            access_log=False,
            server_header=False,
            lifespan="off",
            ws="none",
            timeout_graceful_shutdown=5,
        )
        try:
            config.load()
        except (ssl.SSLError, OSError) as error:
            raise InputError(
                f"{certificate_path} and its key are not a PEM pair: {error}"
            ) from error
        registry.save_address(
            database,
            url=public_url,
            ca_pem=ca_pem,
            host_names=host_names,
            allow_plaintext=public_url.startswith("http:") and not settings.is_private,
        )
        server = uvicorn.Server(config)
        listener.listen(config.backlog)
        thread = threading.Thread(target=server.run, args=([listener],), name="http", daemon=True)
        thread.start()
        try:
            login_path = _create_initial_login(database, settings)
            yield HubServer(public_url, listen_url, database, login_path, thread)
        finally:
            server.should_exit = True
            thread.join()


def _bind_socket(settings: Settings) -> socket.socket:
    listener = socket.socket(socket.AF_INET6 if ":" in settings.host else socket.AF_INET)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    try:
        listener.bind((settings.host, settings.port))
    except OSError as error:
        listener.close()
        address = f"{settings.host}, port {settings.port}"
        raise InputError(f"cannot listen on {address}: {error.strerror}") from error
    return listener


def _list_host_names(settings: Settings) -> list[str]:
    """Return the names by which clients may reach the hub. The first is the default."""
    public_hosts = [settings.public_host] if settings.public_host else []
    if settings.host not in _WILDCARD_HOSTS:
        return [settings.host, *public_hosts]
    name = socket.gethostname().lower()
    qualified_name = name if "." in name else f"{name}.local"  # mDNS, as on Raspberry Pi OS
    return [qualified_name, name, "localhost", "127.0.0.1", "::1", *public_hosts]


def _get_certificate(settings: Settings, host_names: list[str]) -> tuple[Path | None, str | None]:
    """Return the certificate's path, and the CA certificate as PEM if the hub is the issuer."""
    if settings.tls_cert or settings.allow_plaintext or is_loopback(settings.host):
        return settings.tls_cert, None
    return issue_server_certificate(settings.data_directory, host_names)


def _create_initial_login(database: Database, settings: Settings) -> Path | None:
    """Add a user if reading requires a login and none exists. Return the credentials' path."""
    with database.connect() as connection:
        if settings.is_private or registry.has_users(connection):
            return None
    # The password is not printed, because a service's output is logged.
    path = settings.data_directory / "first-login.txt"
    password = registry.add_user(database, _INITIAL_USER)
    write_atomically(path, f"{_INITIAL_USER}\n{password}\n".encode())
    return path
