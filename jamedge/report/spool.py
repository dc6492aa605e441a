"""The on-disk queue of reports that the hub has not yet stored."""

import logging
import re
import threading
import time
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Self

from jamedge.core.errors import InputError
from jamedge.core.filesystem import PRIVATE_FILE_MODE, create_private_directory
from jamedge.core.report import Report
from jamedge.report import packet
from jamedge.report.spool_lock import lock_spool_directory
from jamedge.report.spool_segment import ReportIdentity, Segment, get_identity, list_segments

DEFAULT_SPOOL_BYTES = 32_000_000
MIN_SPOOL_BYTES = 65_536
MAX_UNWRITTEN_REPORTS = 20_000  # buffered in memory while the disk is full, about 8 MB
_MAX_SEGMENT_BYTES = 32_768
_SYNC_INTERVAL_S = 10.0  # for jammed reports; quiet ones rely on the kernel's write-back
# The counter is the name of an empty file, because a rename is atomic and needs no free space.
_DROPPED_COUNTER_NAME = re.compile(r"v1-dropped-(\d+)")

log = logging.getLogger(__name__)


class Spool:
    """A bounded, thread-safe queue of one device's reports, stored in a directory.

    A report survives a crash once `add` has returned. After a crash, some removed reports may
    reappear, and the hub deduplicates them. `len(spool)` is the number of pending reports.

    Args:
        folder: The directory, which is created if necessary and locked until `close`.
        max_bytes: The limit on disk usage. Above it, the oldest quiet reports are evicted first,
            and then the oldest jammed reports.

    Raises:
        SpoolLockedError: Another `Spool` has `folder` open.
        NewerVersionError: A later jamedge wrote files in `folder`.
        InputError: `max_bytes` is below 65,536.
    """

    dropped: int
    """The total number of evicted reports, across restarts."""

    def __init__(self, folder: str | Path, max_bytes: int = DEFAULT_SPOOL_BYTES) -> None:
        if max_bytes < MIN_SPOOL_BYTES:
            raise InputError(
                f"max_bytes of a spool must be at least {MIN_SPOOL_BYTES}, not {max_bytes}"
            )
        self._directory = Path(folder)
        create_private_directory(self._directory)
        self._max_bytes = max_bytes
        self._max_segment_bytes = min(_MAX_SEGMENT_BYTES, max_bytes // 16)
        self._lock = threading.Lock()
        self._lock_file = lock_spool_directory(self._directory)
        try:
            self._segments = list_segments(self._directory)
        except (InputError, OSError):
            self._lock_file.close()
            raise
        matches = [_DROPPED_COUNTER_NAME.fullmatch(path.name) for path in self._directory.iterdir()]
        self.dropped = max((int(match[1]) for match in matches if match), default=0)
        self._dropped_on_disk = self.dropped
        # A file from an earlier run may end in a truncated packet, so it is never appended to.
        # The key of both dictionaries is `Report.jammed`.
        self._open_segments: dict[bool, Segment] = {}
        self._unwritten: dict[bool, dict[ReportIdentity, Report]] = {True: {}, False: {}}
        self._last_segment_number = max((segment.number for segment in self._segments), default=0)
        self._last_sync_s = -_SYNC_INTERVAL_S
        self._is_write_failing = False
        self._may_overflow = True  # summing the file sizes costs more than writing a report
        for segment in self._segments:
            segment.seal()
        self._delete_finished_segments()

    def __len__(self) -> int:
        with self._lock:
            return sum(map(len, self._segments)) + self._count_unwritten()

    @property
    def refused_count(self) -> int:
        """The number of reports that are quarantined until the next start."""
        with self._lock:
            return sum(segment.refused_count for segment in self._segments)

    def add(self, reports: Iterable[Report]) -> None:
        """Append `reports`. If the write fails, they are buffered in memory with no error.

        Raises:
            InputError: A report cannot be encoded. None of `reports` is added.
            ValueError: The spool is closed.
        """
        reports = list(reports)
        packet.encode(reports, "")  # an unencodable report would block all later writes
        with self._lock:
            if self._lock_file.closed:
                raise ValueError("the spool is closed")
            for report in reports:
                self._unwritten[bool(report.jammed)][get_identity(report)] = report
            self._write_buffered_reports()

    def peek(self, limit: int) -> list[Report]:
        """Return up to `limit` pending reports: jammed before quiet, and the newest file first."""
        batch: list[Report] = []
        with self._lock:
            for is_jammed in (True, False):
                batch += islice(reversed(self._unwritten[is_jammed].values()), limit - len(batch))
                for segment in reversed(self._segments):
                    if segment.is_jammed == is_jammed:
                        if len(batch) < limit:
                            batch += islice(segment.load_pending().values(), limit - len(batch))
                        else:
                            segment.unload()
        return batch

    def remove(self, reports: Iterable[Report]) -> None:
        """Delete `reports`, which the last `peek` returned and the hub has stored."""
        self._remove_pending(reports, is_refused=False)

    def quarantine(self, reports: Iterable[Report]) -> None:
        """Exclude `reports`, from the last `peek`, until the next start. They stay on disk."""
        self._remove_pending(reports, is_refused=True)

    def close(self) -> None:
        """Write any buffered reports, and unlock the directory."""
        with self._lock:
            if self._lock_file.closed:
                return
            self._write_buffered_reports()
            self._open_segments.clear()
            self._delete_finished_segments()
            if lost_count := self._count_unwritten():
                log.error("%d reports are lost: they could be neither written nor sent", lost_count)
            self._lock_file.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _remove_pending(self, reports: Iterable[Report], is_refused: bool) -> None:
        identities = [get_identity(report) for report in reports]
        with self._lock:
            if self._lock_file.closed:  # a late receipt; another `Spool` may own the files
                return
            for segment in self._segments:
                segment.remove_pending(identities, is_refused)
            if not is_refused:
                for report_identity in identities:
                    for unwritten in self._unwritten.values():
                        unwritten.pop(report_identity, None)
            self._delete_finished_segments()

    def _write_buffered_reports(self) -> None:
        try:
            for is_jammed, unwritten in self._unwritten.items():
                while unwritten:
                    batch = list(islice(unwritten.values(), packet.MAX_PACKET_REPORTS))
                    self._append_to_segment(is_jammed, batch)
                    for report in batch:
                        del unwritten[get_identity(report)]
            self._is_write_failing = False
        except OSError as error:
            if not self._is_write_failing:
                log.warning("cannot write the spool, so reports are buffered in memory: %s", error)
            self._is_write_failing = True
        self._enforce_size_limits()

    def _append_to_segment(self, is_jammed: bool, reports: list[Report]) -> None:
        segment = self._open_segments.get(is_jammed)
        if segment is None:
            self._last_segment_number += 1
            kind = "jammed" if is_jammed else "quiet"
            filename = f"v1-{kind}-{self._last_segment_number:08d}.packets"
            segment = Segment(self._directory / filename)
            self._segments.append(self._open_segments.setdefault(is_jammed, segment))
        now_s = time.monotonic()
        should_sync = is_jammed and (
            now_s - self._last_sync_s >= _SYNC_INTERVAL_S or any(report.onset for report in reports)
        )
        previous_bytes = segment.disk_bytes
        segment.append(reports, should_sync)
        self._may_overflow |= segment.disk_bytes > previous_bytes
        if should_sync:
            self._last_sync_s = now_s
        if segment.size_bytes >= self._max_segment_bytes:
            self._open_segments.pop(is_jammed).seal()
            self._delete_finished_segments()

    def _delete_finished_segments(self) -> None:
        # An open segment is kept with no pending reports, to limit metadata writes to the SD card.
        for segment in list(self._segments):
            is_open = self._open_segments.get(segment.is_jammed) is segment
            if not (len(segment) or segment.refused_count or is_open):
                self._delete_segment(segment)

    def _delete_segment(self, segment: Segment) -> None:
        with suppress(OSError):  # on a read-only disk, it is uploaded again at the next start
            segment.path.unlink()
        self._segments.remove(segment)
        if self._open_segments.get(segment.is_jammed) is segment:
            del self._open_segments[segment.is_jammed]

    def _compute_disk_bytes(self) -> int:
        return sum(segment.disk_bytes for segment in self._segments)

    def _count_unwritten(self) -> int:
        return sum(map(len, self._unwritten.values()))

    def _enforce_size_limits(self) -> None:
        previous_dropped = self.dropped
        while self._may_overflow and self._compute_disk_bytes() > self._max_bytes:
            oldest = min(self._segments, key=lambda segment: (segment.is_jammed, segment.number))
            self.dropped += len(oldest) + oldest.refused_count
            self._delete_segment(oldest)
        self._may_overflow = False
        while self._count_unwritten() > MAX_UNWRITTEN_REPORTS:
            unwritten = self._unwritten[False] or self._unwritten[True]
            del unwritten[next(iter(unwritten))]
            self.dropped += 1
        if self.dropped > previous_dropped and (not self._is_write_failing or not previous_dropped):
            log.warning("the spool is full: %d reports dropped so far", self.dropped)
        if self.dropped > self._dropped_on_disk:
            with suppress(OSError):
                counter_path = self._directory / f"v1-dropped-{self._dropped_on_disk}"
                counter_path.touch(PRIVATE_FILE_MODE)
                counter_path.rename(self._directory / f"v1-dropped-{self.dropped}")
                self._dropped_on_disk = self.dropped
