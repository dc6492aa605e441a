"""A spool with a background upload thread: batching, back-off and heartbeats."""

import logging
import math
import random
import threading
import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, Self

from jamedge.core.backoff import Backoff
from jamedge.core.report import Report
from jamedge.core.verdict import State
from jamedge.report.enrolment import Enrolment
from jamedge.report.packet import Health
from jamedge.report.spool import DEFAULT_SPOOL_BYTES, Spool

if TYPE_CHECKING:
    from jamedge.report.upload import Uploader

_MIN_BACKOFF_S = 0.1

log = logging.getLogger(__name__)


class Pace(NamedTuple):
    """The upload schedule, as in the `[upload]` table of the settings."""

    batch_s: float = 1.0
    """The minimum interval between uploads, unless there is a backlog."""
    heartbeat_s: float = 60.0
    """The maximum interval between uploads."""
    timeout_s: float = 20.0
    """The timeout for connecting, and for the hub's response."""
    max_backoff_s: float = 120.0
    """The maximum back-off delay after a failed upload."""


class Outbox:
    """Spools reports, and uploads them to the hub from a background thread.

    Args:
        folder: The spool directory.
        enrolment: The hub's URL and the device's credentials. With none, or with an empty `url`,
            reports are only spooled.
        max_bytes: The limit on the spool's disk usage.
        pace: The upload schedule.

    Raises:
        SpoolLockedError: Another `Spool` or `Outbox` has `folder` open.
        NewerVersionError: A later jamedge wrote files in `folder`.
        InputError: `max_bytes`, or the `url` or `ca` of `enrolment`, is invalid.
    """

    spool: Spool
    """The pending reports."""
    failures: int
    """The number of failed uploads."""
    problem: str
    """The error message of the last upload, or "" if it succeeded."""

    def __init__(
        self,
        folder: str | Path,
        enrolment: Enrolment | None = None,
        max_bytes: int = DEFAULT_SPOOL_BYTES,
        pace: Pace = Pace(),  # noqa: B008 (immutable)
    ) -> None:
        self.spool = Spool(folder, max_bytes)
        self.failures = 0
        self.problem = ""
        self._schedule = pace
        self._state: State = "starting"
        self._evidence: tuple[str, ...] = ()
        self._started_s = time.monotonic()
        self._condition = threading.Condition()
        self._has_update = self._has_onset = self._is_closing = False
        self._may_upload = True
        self._uploader: Uploader | None = None
        self._thread = threading.Thread(
            target=self._run_upload_loop, name="jamedge-upload", daemon=True
        )
        if enrolment and enrolment.url:
            from jamedge.report import upload

            try:
                self._uploader = upload.Uploader(self.spool, enrolment, pace.timeout_s)
            except BaseException:
                self.spool.close()
                raise
            self._thread.start()

    @property
    def stored(self) -> int:
        """The number of reports that the hub has confirmed since this object was created."""
        return self._uploader.stored_count if self._uploader else 0

    @property
    def is_alive(self) -> bool:
        """Whether the upload thread, if there is one, is still running."""
        return self._uploader is None or self._thread.is_alive()

    def add(self, reports: Iterable[Report]) -> None:
        """Append `reports` to the spool. This never blocks on the network."""
        if reports := list(reports):
            self.spool.add(reports)
            self._notify_upload_thread(
                has_onset=any(report.onset and not report.revision for report in reports)
            )

    def set_state(self, state: State, evidence: Iterable[str] | None = None) -> None:
        """Set the `state` in later heartbeats and, unless it is None, their `evidence`."""
        if evidence is not None:
            self._evidence = tuple(evidence)
        previous_state, self._state = self._state, state
        # A change between "clear" and "degraded" is too frequent in a city to upload each time.
        if previous_state != state and {previous_state, state} != {"clear", "degraded"}:
            self._notify_upload_thread()

    def get_health(self) -> Health:
        """Return the content of a heartbeat."""
        return Health(
            uptime_s=int(time.monotonic() - self._started_s),
            state=self._state,
            next_s=math.ceil(self._schedule.heartbeat_s),
            spooled=len(self.spool) + self.spool.refused_count,
            dropped=self.spool.dropped,
            evidence=self._evidence,
        )

    def close(self, timeout_s: float = 5.0) -> None:
        """Upload for at most `timeout_s`, then close the spool. Pending reports stay on disk."""
        with self._condition:
            self._is_closing = True
            self._condition.notify()
        if self._thread.is_alive():
            self._thread.join(timeout_s)
        self._may_upload = False
        self.spool.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _notify_upload_thread(self, has_onset: bool = False) -> None:
        with self._condition:
            self._has_update = True
            self._has_onset |= has_onset
            self._condition.notify()

    def _run_upload_loop(self) -> None:
        assert self._uploader
        backoff = Backoff(max(self._schedule.batch_s, _MIN_BACKOFF_S))
        while True:
            with self._condition:
                is_last_attempt = self._is_closing
                self._has_update = self._has_onset = False
            has_succeeded = self._upload_pending(self._uploader)
            if is_last_attempt:
                self._uploader.close()
                return
            if has_succeeded:
                backoff.reset()
                self._wait_after_success()
            else:
                backoff_s = backoff.record_failure(self._schedule.max_backoff_s)
                self._wait_after_failure(backoff_s, self._uploader.retry_after_s)

    def _wait_after_success(self) -> None:
        with self._condition:
            self._condition.wait_for(lambda: self._is_closing, self._schedule.batch_s)
            remaining_s = self._schedule.heartbeat_s - self._schedule.batch_s
            self._condition.wait_for(lambda: self._is_closing or self._has_update, remaining_s)

    def _wait_after_failure(self, backoff_s: float, retry_after_s: float) -> None:
        """Wait for at least `retry_after_s`. An onset ends the rest of the back-off early."""
        min_delay_s = max(retry_after_s, min(self._schedule.batch_s, backoff_s) / 2)
        with self._condition:
            self._condition.wait_for(lambda: self._is_closing, min_delay_s)
            # Jitter prevents all devices from retrying at the same time.
            remaining_s = backoff_s * random.uniform(0.5, 1) - min_delay_s
            self._condition.wait_for(lambda: self._is_closing or self._has_onset, remaining_s)

    def _upload_pending(self, uploader: "Uploader") -> bool:
        try:
            while self._may_upload and uploader.send(self.get_health()):
                pass
        except OSError as error:
            self.failures += 1
            if str(error) != self.problem:
                log.warning("upload failed, and will be retried: %s", error)
            self.problem = str(error)
            return False
        if self.problem:
            log.info("uploads have resumed")
        self.problem = ""
        return True
