"""The queue of uploads to store. Concurrent uploads share one commit."""

import logging
import queue
import threading
import time
from collections import Counter
from collections.abc import Callable
from itertools import islice

from jamedge.hub.ingest.packet_store import PacketResult, store_packets
from jamedge.hub.ingest.rate_limiter import RateLimiter
from jamedge.hub.storage.counters import add_counts
from jamedge.hub.storage.database import Database, format_database_error
from jamedge.report.ack import MAX_UPLOAD_BYTES, Outcome, encode_receipt
from jamedge.report.packet import split_packets

MAX_UPLOAD_PACKETS = 4096  # further packets of an upload get `Outcome.LATER`
MAX_QUEUED_BYTES = 32 << 20
BURST_S = 200
_BATCH_BYTES = 256 << 10  # about 17,000 reports, which bounds the duration of a commit
_MIN_COMMIT_INTERVAL_S = 0.01
_UPLOAD_OVERHEAD_BYTES = 200  # the memory of an empty upload

ResultCallback = Callable[[list[PacketResult]], object]
_Upload = tuple[bytes, ResultCallback]

log = logging.getLogger(__name__)


class WriteQueue:
    """Stores uploads on one thread, and limits each device to `max_reports_per_s`."""

    def __init__(self, database: Database, max_reports_per_s: float) -> None:
        self._database = database
        self._rate_limiter = RateLimiter(max_reports_per_s, BURST_S)
        self._queue: queue.SimpleQueue[_Upload | None] = queue.SimpleQueue()
        self._lock = threading.Lock()
        self._queued_bytes = 0
        self._refusal_counts: Counter[str] = Counter()
        self._is_failing = False
        self._thread = threading.Thread(target=self._run_loop, name="write queue", daemon=True)
        self._thread.start()

    def submit_upload(self, body: bytes, callback: ResultCallback) -> bool:
        """Queue `body`. The writer thread calls `callback` after the commit.

        Returns:
            False if `body` is oversized or the queue is full.
        """
        if len(body) > MAX_UPLOAD_BYTES:
            self.count_refusal("oversized")
            return False
        with self._lock:
            if self._queued_bytes > MAX_QUEUED_BYTES:
                return False
            self._queued_bytes += _estimate_memory_bytes(body)
        self._queue.put((body, callback))
        return True

    @property
    def has_backlog(self) -> bool:
        """Whether more is queued than steady traffic accumulates between two commits."""
        return self._queued_bytes > _BATCH_BYTES // 4

    def count_refusal(self, reason: str) -> None:
        """Count an upload that was refused before it was queued."""
        with self._lock:
            is_first = not self._refusal_counts
            self._refusal_counts[reason] += 1
        if is_first:
            self.submit_upload(b"", lambda _: None)  # triggers a commit of the counts

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join()

    def _run_loop(self) -> None:
        while upload := self._queue.get():
            start_s = time.monotonic()
            uploads, batch_bytes = [upload], _estimate_memory_bytes(upload[0])
            while batch_bytes < _BATCH_BYTES and not self._queue.empty():
                if not (upload := self._queue.get()):
                    self._queue.put(None)
                    break
                uploads.append(upload)
                batch_bytes += _estimate_memory_bytes(upload[0])
            self._process_uploads(uploads)
            with self._lock:
                self._queued_bytes -= batch_bytes
            time.sleep(max(0.0, start_s + _MIN_COMMIT_INTERVAL_S - time.monotonic()))

    def _process_uploads(self, uploads: list[_Upload]) -> None:
        parsed = [split_packets(body) for body, _ in uploads]
        with self._lock:
            counts, self._refusal_counts = self._refusal_counts, Counter()
        counts["malformed"] += sum(skipped_bytes > 0 for _, skipped_bytes in parsed)
        batch = [packet for packets, _ in parsed for packet in packets[:MAX_UPLOAD_PACKETS]]
        batch_results = iter(self._store_batch(batch, counts))
        for (packets, _), (_, callback) in zip(parsed, uploads, strict=True):
            results = list(islice(batch_results, min(len(packets), MAX_UPLOAD_PACKETS)))
            excess = packets[len(results) :]
            try:
                callback(results + [_defer_packet(packet, "rate_limited") for packet in excess])
            except Exception:  # the device retransmits, and the other uploads are unaffected
                log.exception("cannot acknowledge an upload")

    def _store_batch(self, packets: list[bytes], counts: Counter[str]) -> list[PacketResult]:
        results = []
        try:
            if +counts:
                with self._database.begin_write() as connection:
                    add_counts(self._database, connection, counts)
            if packets:
                results = store_packets(self._database, packets, rate_limiter=self._rate_limiter)
        except Exception as error:  # a full disk or a lost connection: devices keep their reports
            if not self._is_failing:
                log.error("cannot store reports: %s", format_database_error(error))
            self._is_failing = True
            return [_defer_packet(packet, None) for packet in packets]
        self._is_failing = False
        return results


def _defer_packet(packet: bytes, refusal_reason: str | None) -> PacketResult:
    return PacketResult(
        outcome=Outcome.LATER,
        refusal_reason=refusal_reason,
        receipt=encode_receipt(packet, Outcome.LATER),
    )


def _estimate_memory_bytes(body: bytes) -> int:
    return len(body) + _UPLOAD_OVERHEAD_BYTES
