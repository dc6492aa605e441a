"""Delivery of events to the operator's webhook: in order, and at least once."""

import hmac
import json
import logging
import time
from contextlib import closing

from sqlalchemy import select, update
from urllib3 import HTTPConnectionPool, HTTPSConnectionPool, make_headers
from urllib3.exceptions import HTTPError

from jamedge.core.backoff import Backoff
from jamedge.core.urls import parse_server_url
from jamedge.hub.models import Event
from jamedge.hub.storage.database import AdvisoryLock, Database
from jamedge.hub.storage.row_mapping import build_event
from jamedge.hub.storage.schema import events

_TIMEOUT_S = 10
_MAX_RETRY_DELAY_S = 60
# These reject one event permanently, so it is skipped and does not block later events.
_PERMANENT_ERROR_STATUSES = (400, 413, 422)

log = logging.getLogger(__name__)


class WebhookSender:
    """Posts pending events to `url`. With `secret`, each body is signed by HMAC-SHA-256."""

    def __init__(self, database: Database, url: str, secret: str | None) -> None:
        self._database = database
        self._url = parse_server_url(url, "--webhook", ("http",))
        self._secret = secret
        self._backoff = Backoff(initial_s=1)
        self._next_attempt_s = 0.0

    def send_next_event(self) -> bool:
        """Send the oldest pending event. Return whether one was delivered or skipped."""
        if time.monotonic() < self._next_attempt_s:
            return False
        with self._database.try_advisory_lock(AdvisoryLock.WEBHOOK) as acquired:
            oldest = select(events).where(events.c.webhook_pending).order_by(events.c.id).limit(1)
            with self._database.connect() as connection:
                row = connection.execute(oldest).first()
            if not (acquired and row and self._deliver_event(build_event(row))):
                return False
            mark_sent = update(events).where(events.c.id == row.id).values(webhook_pending=False)
            with self._database.begin_write() as connection:
                connection.execute(mark_sent)
            return True

    def _deliver_event(self, event: Event) -> bool:
        try:
            status = self._post_body(json.dumps(event.to_dict()).encode())
        except (OSError, HTTPError, UnicodeError) as error:
            failure = str(error)
        else:
            if status in _PERMANENT_ERROR_STATUSES:
                log.warning("the webhook rejected event %d with HTTP %d", event.id, status)
            if status // 100 == 2 or status in _PERMANENT_ERROR_STATUSES:
                self._backoff.reset()
                return True
            failure = f"HTTP {status}"
        delay_s = self._backoff.record_failure(_MAX_RETRY_DELAY_S)
        self._next_attempt_s = time.monotonic() + delay_s
        log.warning("the webhook failed (%s); retrying in %d s", failure, delay_s)
        return False

    def _post_body(self, body: bytes) -> int:
        """Return the HTTP status. No redirect or proxy is used, so only the set URL gets events."""
        url, headers = self._url, {"Content-Type": "application/json"}
        if self._secret:
            digest = hmac.new(self._secret.encode(), body, "sha256").hexdigest()
            headers["X-Jamedge-Signature"] = f"sha256={digest}"
        if url.credentials:
            login = ":".join(url.credentials)
            headers |= make_headers(basic_auth=login, basic_auth_encoding="utf-8")
        target = (url.path or "/") + (f"?{url.query}" if url.query else "")
        pool_class = HTTPSConnectionPool if url.uses_tls else HTTPConnectionPool
        with pool_class(url.host, url.port, timeout=_TIMEOUT_S, retries=False) as pool:
            # The response body is not read, because its size and duration are unbounded.
            response = pool.urlopen(
                "POST", target, body, headers, redirect=False, preload_content=False
            )
            with closing(response):
                return response.status
