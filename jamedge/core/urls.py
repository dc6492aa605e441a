"""Parsing, validation and redaction of network addresses. No message repeats a password."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from jamedge.core.errors import InputError

_DEFAULT_PORTS = {"http": 80, "https": 443, "mqtt": 1883, "mqtts": 8883}


class ServerUrl(NamedTuple):
    """The parts of an HTTP or MQTT URL."""

    scheme: str
    host: str
    port: int  # the scheme's default if the URL has none
    path: str
    query: str
    credentials: tuple[str, str] | None  # user name and password, percent-decoded

    @property
    def uses_tls(self) -> bool:
        return self.scheme.endswith("s")

    def __repr__(self) -> str:
        return f"ServerUrl({self.scheme}://{self.host}:{self.port})"


def is_loopback(host: str) -> bool:
    """Return whether traffic to `host` stays on this machine."""
    from ipaddress import ip_address

    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def redact_credentials(address: str) -> str:
    """Remove the user name and password from `address`, for logs and reports."""
    return re.sub(r"(?<=://).*@", "", address, count=1)


def parse_server_url(
    url: str, setting: str = "the URL", protocols: Sequence[str] = ("http", "mqtt")
) -> ServerUrl:
    """Parse a URL whose scheme is one of `protocols`, with or without TLS.

    Raises:
        InputError: `url` is malformed. The message names `setting`.
    """
    from urllib.parse import unquote, urlsplit

    try:
        parts = urlsplit(url)
        host, port = parts.hostname or "", parts.port
        is_valid = host.encode("idna") and port != 0 and url.isprintable() and " " not in url
    except ValueError:
        is_valid = False
    if not is_valid or parts.scheme.removesuffix("s") not in protocols:
        examples = " or ".join(f"{protocol}s://HOST:PORT" for protocol in protocols)
        raise InputError(f"{setting} must be an address like {examples}")
    credentials = unquote(parts.username or ""), unquote(parts.password or "")
    return ServerUrl(
        scheme=parts.scheme,
        host=host,
        port=port or _DEFAULT_PORTS[parts.scheme],
        path=parts.path,
        query=parts.query,
        credentials=credentials if parts.username else None,
    )


def require_encryption(url: ServerUrl, setting: str, override: str) -> None:
    """Raise `InputError` if `url` is neither TLS nor loopback.

    The message names `setting`, and `override` says how the user permits plaintext.
    """
    if not (url.uses_tls or is_loopback(url.host)):
        raise InputError(
            f"{setting} would send data to {url.host} unencrypted; "
            f"use {url.scheme}s://, or {override}"
        )
