"""The HTTP routes that accept packets."""

import asyncio
from collections.abc import Awaitable

from fastapi import APIRouter, FastAPI, HTTPException, Request, Response
from fastapi.exception_handlers import http_exception_handler
from fastapi.responses import JSONResponse
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Receive, Scope, Send

from jamedge.core.errors import InputError
from jamedge.hub.api.authentication import is_cross_origin
from jamedge.hub.ingest.lorawan import extract_packet
from jamedge.hub.ingest.packet_store import PacketResult
from jamedge.hub.ingest.rate_limiter import RateLimiter
from jamedge.hub.ingest.write_queue import ResultCallback, WriteQueue
from jamedge.hub.models import LorawanResult
from jamedge.report.ack import CONTENT_TYPE, HTTP_PATH, MAX_UPLOAD_BYTES, Outcome

MAX_LORAWAN_BYTES = 256 << 10  # a message lists each gateway that received the uplink
MAX_BUFFERED_BYTES = 256 << 20  # of all incomplete request bodies
BODY_TIMEOUT_S = 300
_MAX_UNAUTHENTICATED_BYTES_PER_S = 100_000  # per address, in uploads with no authentic packet
_RETRY_HEADERS = {"Retry-After": "2"}


def add_upload_routes(app: FastAPI, write_queue: WriteQueue) -> ASGIApp:
    """Add the routes to `app`, and return the wrapped application to serve."""
    router = APIRouter(tags=["uploads"])
    body_reader = _BodyReader()
    unauthenticated_limiter = RateLimiter(_MAX_UNAUTHENTICATED_BYTES_PER_S, burst_s=60)

    async def read_upload(request: Request, max_bytes: int) -> bytes:
        if is_cross_origin(request):
            raise HTTPException(403, "cross-origin requests may not upload")
        if unauthenticated_limiter.is_exhausted(_get_client_address(request)):
            write_queue.count_refusal("rate_limited")
            raise HTTPException(429, "too many refused uploads from this address", _RETRY_HEADERS)
        body = await body_reader.read_body(request, max_bytes)
        if body is None:
            write_queue.count_refusal("oversized")
            raise HTTPException(413, f"the body exceeds the limit of {max_bytes} bytes")
        return body

    async def store_upload(request: Request, body: bytes) -> list[PacketResult]:
        callback, future = _create_result_future()
        if not write_queue.submit_upload(body, callback):
            raise HTTPException(503, "the hub is overloaded", _RETRY_HEADERS)
        results = await future
        if all(result.outcome == Outcome.DENIED for result in results):
            unauthenticated_limiter.consume_tokens(_get_client_address(request), len(body))
        return results

    @router.post(HTTP_PATH)
    async def upload_packets(request: Request) -> Response:
        """Store concatenated packets, and return a receipt for each (docs/packet.md)."""
        results = await store_upload(request, await read_upload(request, MAX_UPLOAD_BYTES))
        if not results:
            raise HTTPException(400, "the body contains no jamedge packet")
        status = _get_http_status(results)
        receipts = b"".join(result.receipt for result in results)
        return Response(receipts, status, _RETRY_HEADERS if status > 403 else None, CONTENT_TYPE)

    @router.post("/v1/lorawan", response_model=LorawanResult)
    async def upload_lorawan_message(request: Request) -> Response:
        """The JSON webhook of The Things Stack or ChirpStack."""
        try:
            packet = extract_packet(await read_upload(request, MAX_LORAWAN_BYTES))
        except InputError as error:
            write_queue.count_refusal("malformed")
            raise HTTPException(400, str(error)) from error
        results = await store_upload(request, packet) if packet else []
        content = LorawanResult(
            stored=sum(result.outcome == Outcome.STORED for result in results),
            refused=[result.refusal_reason for result in results if result.refusal_reason],
        )
        # These servers disable a webhook that keeps failing, so a refused packet also gets 200.
        status = 503 if results and _get_http_status(results) == 503 else 200
        return JSONResponse(content.to_dict(), status)

    async def dispatch_request(scope: Scope, receive: Receive, send: Send) -> None:
        """Bypass FastAPI for uploads, because its routing costs more than storing a small one."""
        if scope["path"] != HTTP_PATH or scope["method"] != "POST":
            return await app(scope, receive, send)
        request = Request(scope, receive)
        try:
            response = await upload_packets(request)
        except HTTPException as error:
            response = await http_exception_handler(request, error)
        return await response(scope, receive, send)

    app.include_router(router)
    return dispatch_request


def _get_client_address(request: Request) -> str | None:
    return request.client and request.client.host


class _BodyReader:
    """Reads request bodies, and limits their total memory to `MAX_BUFFERED_BYTES`."""

    def __init__(self) -> None:
        self._buffered_bytes = 0

    async def read_body(self, request: Request, max_bytes: int) -> bytes | None:
        """Return the body, or None as soon as it is known to exceed `max_bytes`."""
        if int(request.headers.get("content-length", 0)) > max_bytes:
            return None
        body = bytearray()
        try:
            async with asyncio.timeout(BODY_TIMEOUT_S):
                async for chunk in request.stream():
                    body += chunk
                    self._buffered_bytes += len(chunk)
                    if len(body) > max_bytes:
                        return None
                    if self._buffered_bytes > MAX_BUFFERED_BYTES:
                        raise HTTPException(503, "the hub is overloaded", _RETRY_HEADERS)
        except (TimeoutError, ClientDisconnect) as error:
            raise HTTPException(408, "the request body is incomplete") from error
        finally:
            self._buffered_bytes -= len(body)
        return bytes(body)


def _create_result_future() -> tuple[ResultCallback, Awaitable[list[PacketResult]]]:
    """Return a thread-safe callback, and the future that it resolves."""
    loop = asyncio.get_running_loop()
    future: asyncio.Future[list[PacketResult]] = loop.create_future()

    def resolve_future(results: list[PacketResult]) -> None:
        if not future.cancelled():
            future.set_result(results)

    return lambda results: loop.call_soon_threadsafe(resolve_future, results), future


def _get_http_status(results: list[PacketResult]) -> int:
    """Summarize `results` for operators and proxies. A device uses only the receipts."""
    for result in results:
        if result.outcome == Outcome.LATER:
            return 429 if result.refusal_reason else 503
    best_outcome = min(result.outcome for result in results)
    return {Outcome.STORED: 200, Outcome.REFUSED: 400, Outcome.DENIED: 403}[best_outcome]
