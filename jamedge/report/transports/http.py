"""Upload by HTTP or HTTPS, on one persistent connection."""

import ssl
from collections.abc import Generator
from urllib.parse import quote

from urllib3 import BaseHTTPResponse, HTTPConnectionPool, HTTPSConnectionPool
from urllib3.exceptions import HTTPError
from urllib3.util import SKIP_HEADER

from jamedge.core.urls import ServerUrl
from jamedge.report.ack import CONTENT_TYPE, HTTP_PATH, MAX_UPLOAD_BYTES

_MAX_RETRY_AFTER_S = 600  # the header is not signed, so it must not suspend uploads for long
_MAX_ERROR_CHARACTERS = 200
_HEADERS = {"Content-Type": CONTENT_TYPE, "User-Agent": SKIP_HEADER}


class HttpTransport:
    """Posts uploads to the hub. It follows no redirect, and uses no proxy."""

    def __init__(
        self, url: ServerUrl, tls_context: ssl.SSLContext | None, timeout_s: float
    ) -> None:
        self.retry_after_s = 0.0
        self._url = url
        self._path = quote(url.path, "/%").rstrip("/").removesuffix(HTTP_PATH) + HTTP_PATH
        self._tls_context = tls_context
        self._timeout_s = timeout_s
        self._pool: HTTPConnectionPool | None = None  # None after a failure, and before first use

    def send_upload(self, body: bytes) -> Generator[bytes, None, None]:
        self.retry_after_s = 0.0
        try:
            response = self._post_upload(body)
            content = response.read(MAX_UPLOAD_BYTES)
            if not response.closed:  # the unread remainder makes the connection unusable
                response.close()
                self.close()
        except (OSError, HTTPError) as error:
            self.close()
            cause = _unwrap_error(error)
            message = str(cause)[:_MAX_ERROR_CHARACTERS] or type(cause).__name__
            raise ConnectionError(message) from error
        # The date form of the header is ignored, because the host's clock may be wrong.
        retry_after = response.headers.get("Retry-After", "")
        if retry_after.isdecimal():
            self.retry_after_s = min(float(retry_after), _MAX_RETRY_AFTER_S)
        yield content
        raise ConnectionError(f"the response, HTTP {response.status}, is not the hub's receipt")

    def close(self) -> None:
        if self._pool:
            self._pool.close()
        self._pool = None

    def _create_pool(self) -> HTTPConnectionPool:
        host = self._url.host.encode("idna").decode()  # urllib3 would need the `idna` package
        if self._tls_context:
            return HTTPSConnectionPool(
                host, self._url.port, timeout=self._timeout_s, ssl_context=self._tls_context
            )
        return HTTPConnectionPool(host, self._url.port, timeout=self._timeout_s)

    def _post_upload(self, body: bytes) -> BaseHTTPResponse:
        is_reused = self._pool is not None
        pool = self._pool = self._pool or self._create_pool()
        try:
            return pool.urlopen(
                "POST",
                self._path,
                body,
                _HEADERS,
                retries=False,
                redirect=False,
                preload_content=False,
                decode_content=False,
                enforce_content_length=False,  # the receipts before a truncation are valid
            )
        except HTTPError as error:
            if not (is_reused and isinstance(_unwrap_error(error), ConnectionError | ssl.SSLError)):
                raise
        # urllib3 replaces an idle connection only if it sees the close before the request. One
        # that a NAT router has dropped fails during the request, which is not an upload failure.
        self.close()
        return self._post_upload(body)


def _unwrap_error(error: Exception) -> BaseException:
    """Return the socket, TLS or protocol error that urllib3 has wrapped in `error`."""
    wrapped = (argument for argument in error.args if isinstance(argument, Exception))
    return next(wrapped, error.__cause__ or error)
