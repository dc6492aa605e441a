"""The operator's settings and their validation."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from jamedge.core.errors import InputError
from jamedge.core.urls import ServerUrl, is_loopback, parse_server_url, require_encryption

DEFAULT_PORT = 8642
DEFAULT_MAX_REPORTS_PER_S = 1000.0


@dataclass(frozen=True)
class Settings:
    """The options of `jamedge hub`. An invalid one raises an `InputError` that names it."""

    data_directory: Path
    database_url: str | None = field(default=None, repr=False)
    host: str = "127.0.0.1"
    port: int = DEFAULT_PORT
    public_url: str | None = None  # the address that devices and browsers use
    tls_cert: Path | None = None
    tls_key: Path | None = None
    allow_plaintext: bool = False
    mqtt_url: str | None = field(default=None, repr=False)
    mqtt_ca: Path | None = None
    webhook_url: str | None = field(default=None, repr=False)
    webhook_secret: str | None = field(default=None, repr=False)
    retention_days: float | None = None
    max_reports_per_s: float = DEFAULT_MAX_REPORTS_PER_S  # per device
    tiles_url: str | None = None
    tiles_credit: str = ""

    def __post_init__(self) -> None:
        for option, url, protocol, allow_plaintext in [
            ("--url", self.public_url, "http", self.allow_plaintext),
            ("--mqtt", self.mqtt_url, "mqtt", self.allow_plaintext),
            ("--webhook", self.webhook_url, "http", self.allow_plaintext),
            ("--tiles", self.tiles_url, "http", True),
        ]:
            if url is not None:
                parse_url_option(option, url, (protocol,), allow_plaintext)
        if not 0 <= self.port <= 65535:
            raise InputError(f"--port must be 0 to 65535, not {self.port}")
        for option, value in [
            ("--retention-days", self.retention_days),
            ("--rate", self.max_reports_per_s),
        ]:
            if value is not None and not 0 < value < 1e9:
                raise InputError(f"{option} must be above 0 and below 1e9, not {value:g}")
        if self.tls_key and not self.tls_cert:
            raise InputError("--tls-key requires --tls-cert")

    @property
    def public_host(self) -> str | None:
        """The host name in `public_url`."""
        return parse_server_url(self.public_url).host if self.public_url else None

    @property
    def is_private(self) -> bool:
        """Whether the hub is reachable only on loopback, with no reverse proxy."""
        return is_loopback(self.host) and is_loopback(self.public_host or self.host)


def parse_url_option(
    option: str, url: str, protocols: Sequence[str], allow_plaintext: bool
) -> ServerUrl:
    """Parse the URL that the command-line `option` gave.

    Raises:
        InputError: `url` is malformed, or is plaintext off loopback without `allow_plaintext`.
    """
    server_url = parse_server_url(url, option, protocols)
    if not allow_plaintext:
        require_encryption(server_url, option, "pass --allow-plaintext")
    return server_url
