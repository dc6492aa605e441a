"""One worker: the HTTP application and its background threads."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager

from sqlalchemy.exc import SQLAlchemyError
from starlette.types import ASGIApp

from jamedge.hub.api.application import create_application
from jamedge.hub.incidents.timeouts import TimeoutChecker
from jamedge.hub.incidents.updater import IncidentUpdater
from jamedge.hub.ingest.mqtt import MqttSubscriber
from jamedge.hub.ingest.write_queue import WriteQueue
from jamedge.hub.settings import Settings
from jamedge.hub.storage.database import Database, format_database_error
from jamedge.hub.storage.retention import delete_expired
from jamedge.hub.webhook import WebhookSender

log = logging.getLogger(__name__)


@contextmanager
def start_worker(database: Database, settings: Settings) -> Iterator[ASGIApp]:
    """Run the background threads until the block ends, and yield the application to serve."""
    with ExitStack() as stack:
        write_queue = stack.enter_context(closing(WriteQueue(database, settings.max_reports_per_s)))
        subscriber = None
        if settings.mqtt_url:
            subscriber = MqttSubscriber(settings.mqtt_url, settings.mqtt_ca, write_queue)
            stack.callback(subscriber.close)
        has_webhook = bool(settings.webhook_url)
        updater = IncidentUpdater(database, has_webhook)
        timeout_checker = TimeoutChecker(database, has_webhook)

        def update_incidents() -> bool:
            start_s = time.monotonic()
            had_work = updater.run_once()
            if write_queue.has_backlog:  # storing reports has priority
                time.sleep(min(2 * (time.monotonic() - start_s), 1))
            return had_work

        stack.enter_context(_run_periodically("incident update", 0.1, update_incidents))
        stack.enter_context(_run_periodically("timeout check", 1, timeout_checker.check_timeouts))
        if settings.webhook_url:
            sender = WebhookSender(database, settings.webhook_url, settings.webhook_secret)
            stack.enter_context(_run_periodically("webhook delivery", 0.5, sender.send_next_event))
        if retention_days := settings.retention_days:

            def apply_retention() -> bool:
                return delete_expired(database, time.time() - retention_days * 86400)

            stack.enter_context(_run_periodically("retention", 600, apply_retention))
        yield create_application(database, settings, write_queue, subscriber)


@contextmanager
def _run_periodically(name: str, period_s: float, job: Callable[[], bool | None]) -> Iterator[None]:
    """Run `job` on a thread every `period_s`, and every 10 ms while it returns True."""
    stop_event = threading.Event()

    def run_loop() -> None:
        delay_s = 0.0
        while not stop_event.wait(delay_s):
            try:
                delay_s = 0.01 if job() else period_s
            except SQLAlchemyError as error:
                log.error("%s failed: %s", name, format_database_error(error))
                delay_s = 2
            except Exception:
                log.exception("%s failed", name)
                delay_s = 10

    thread = threading.Thread(target=run_loop, name=name, daemon=True)
    thread.start()
    try:
        yield
    finally:
        stop_event.set()
        thread.join()
