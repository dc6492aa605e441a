"""Selection of a transport. A transport only carries bytes; `Uploader` verifies the receipts."""

import ssl
from collections.abc import Generator
from typing import Protocol

from jamedge.core.errors import InputError
from jamedge.report.enrolment import Enrolment


class Transport(Protocol):
    """A connection to the hub, or to its broker."""

    retry_after_s: float  # the delay that the last response requested

    def send_upload(self, body: bytes) -> Generator[bytes, None, None]:
        """Send `body` and yield the responses. Raise `OSError` when no more can arrive."""

    def close(self) -> None: ...


def open_transport(enrolment: Enrolment, timeout_s: float) -> Transport:
    """Return the transport for `enrolment.url`. It connects on first use."""
    url = enrolment.validate_url()
    tls_context = _create_tls_context(enrolment.ca) if url.uses_tls else None
    if url.scheme.startswith("mqtt"):
        from jamedge.report.transports.mqtt import MqttTransport

        return MqttTransport(url, enrolment.device_id, tls_context, timeout_s)
    from jamedge.report.transports.http import HttpTransport

    return HttpTransport(url, tls_context, timeout_s)


def _create_tls_context(ca: str | None) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cadata=ca or None)
    except (ssl.SSLError, TypeError) as error:
        raise InputError("hub.ca is not a certificate in PEM form") from error
