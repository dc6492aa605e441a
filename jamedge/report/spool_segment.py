"""The files of a spool: append-only packet files, each deleted whole."""

import logging
import os
import re
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from jamedge.core.errors import InputError, NewerVersionError
from jamedge.core.filesystem import open_private, sync_directory
from jamedge.core.report import Report
from jamedge.report import packet
from jamedge.report.packet_file import read_reports

ReportIdentity = tuple[int, int, int]

# A sealed segment has its report count in its name, so that a large spool opens without being read.
_SEGMENT_NAME = re.compile(r"v1-(jammed|quiet)-(\d+)(?:-(\d+))?\.packets")
_BLOCK_BYTES = 4096

log = logging.getLogger(__name__)


def get_identity(report: Report) -> ReportIdentity:
    return report.boot_id, report.sequence, report.revision


class Segment:
    """One spool file, and those of its reports that the hub has not yet stored."""

    def __init__(self, path: Path) -> None:
        name_match = _SEGMENT_NAME.fullmatch(path.name)
        assert name_match
        self.path = path
        self.is_jammed = name_match[1] == "jammed"
        self.number = int(name_match[2])
        self.size_bytes = path.stat().st_size if path.exists() else 0
        self.refused_count = 0  # not uploaded again in this run; they keep the file for the next
        self._pending: dict[ReportIdentity, Report] | None = None
        self._file_report_count = int(name_match[3] or 0)
        self._is_sealed = bool(name_match[3])
        if not self._is_sealed:
            self.load_pending()

    def __len__(self) -> int:
        return self._file_report_count if self._pending is None else len(self._pending)

    @property
    def disk_bytes(self) -> int:
        return -(-self.size_bytes // _BLOCK_BYTES) * _BLOCK_BYTES

    def load_pending(self) -> dict[ReportIdentity, Report]:
        if self._pending is None:
            self._pending = self._read_file()
            self._file_report_count = len(self._pending)
        return self._pending

    def append(self, reports: list[Report], should_sync: bool) -> None:
        """Append `reports`, or raise `OSError` and leave the file unchanged."""
        data = b"".join(packet.encode(reports, ""))
        try:
            with open(self.path, "ab", opener=open_private) as file:
                file.write(data)
                file.flush()
                if should_sync:
                    os.fsync(file.fileno())
        except OSError:
            with suppress(OSError):
                os.truncate(self.path, self.size_bytes)
            raise
        if should_sync and not self.size_bytes:
            sync_directory(self.path.parent)
        self.size_bytes += len(data)
        self.load_pending().update((get_identity(report), report) for report in reports)
        self._file_report_count += len(reports)

    def remove_pending(self, identities: Iterable[ReportIdentity], is_refused: bool) -> None:
        """Remove reports from the pending set. An unloaded segment has none in an upload."""
        if self._pending:
            for identity in identities:
                if self._pending.pop(identity, None) and is_refused:
                    self.refused_count += 1

    def seal(self) -> None:
        """Mark the file as complete, by adding the report count to its name."""
        if self._file_report_count and not self._is_sealed:
            with suppress(OSError):  # the next start then reads the file to count them
                self.path = self.path.rename(
                    self.path.with_stem(f"{self.path.stem}-{self._file_report_count}")
                )
            self._is_sealed = True
        self.unload()

    def unload(self) -> None:
        """Free the decoded reports, unless reading the file again would restore removed ones."""
        if self._is_sealed and len(self) == self._file_report_count and not self.refused_count:
            self._pending = None

    def _read_file(self) -> dict[ReportIdentity, Report]:
        try:
            data = self.path.read_bytes()
            reports, skipped_bytes = read_reports(data)
        except FileNotFoundError:
            return {}
        except (OSError, NewerVersionError) as error:  # it must not block the other files
            log.warning("skipping %s until the next start: %s", self.path, error)
            self.refused_count = max(self._file_report_count, 1)
            return {}
        except InputError:
            reports, skipped_bytes = [], len(data)
        if skipped_bytes:
            log.warning("%s: skipped %d corrupt bytes", self.path, skipped_bytes)
        return {get_identity(report): report for report in reports}


def list_segments(directory: Path) -> list[Segment]:
    """Return the segments in `directory`, oldest first.

    Raises:
        NewerVersionError: A file there has a later spool version.
    """
    segments = []
    for path in directory.iterdir():
        version = re.match(r"v(\d+)-", path.name)
        if version and int(version[1]) > 1:
            raise NewerVersionError(f"spool {directory} has version {version[1]}; update jamedge")
        if _SEGMENT_NAME.fullmatch(path.name):
            segments.append(Segment(path))
    return sorted(segments, key=lambda segment: segment.number)
