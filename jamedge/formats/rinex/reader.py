"""Splitting of RINEX 2, 3 and 4 observation files into header records and epochs."""

import re
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from jamedge.core.epoch import MAX_SIGNALS, Epoch, Signals
from jamedge.formats.gnss_time import compute_midnight_s, expand_year
from jamedge.formats.line_buffer import LineBuffer
from jamedge.formats.phase_gate import PhaseGate
from jamedge.formats.rinex.header import Header
from jamedge.formats.rinex.records import LineBlock, RecordLayout
from jamedge.formats.text_field import decode_text_field

MAX_SATELLITES = 255  # in an epoch

# Date, time, flag and count. An event may have no date.
_EPOCH_LINE = re.compile(
    rb">? *(?:(\d{1,4}) +(\d\d?) +(\d\d?) +"
    rb"([01]?\d|2[0-3]) +([0-5]?\d) +([0-6]?\d(?:\.\d*)?|\.\d+) +)?"
    rb"([0-6])( {0,2}\d{1,3})(?![\d.])"
)
_HEADER_LABEL = re.compile(rb"[A-Z#][A-Z #/:_]{5}")
_IS_LABEL_START = np.zeros(256, np.bool_)
_IS_LABEL_START[list(b"#ABCDEFGHIJKLMNOPQRSTUVWXYZ")] = True
_BLANK_LINE = re.compile(rb"(?m)^.{0,2}\n")
_MAX_PENDING_BYTES = 1 << 16  # above this, blank lines are removed from the buffer
_NAME_COLUMNS = np.arange(3)
_FLAG_START_MOVING, _FLAG_NEW_SITE, _FLAG_CYCLE_SLIPS = 2, 3, 6  # 0 and 1 are observations
# After a wrong satellite count, counts are used again once this many in a row are correct.
_REQUIRED_CORRECT_COUNTS = 100
_OTHER_FILE_TYPES = {"N": "navigation", "G": "navigation", "M": "meteorological", "C": "clock"}


class _PendingEpoch(NamedTuple):
    """An epoch whose records are not decoded yet."""

    time: float
    first_line: int
    record_count: int
    satellite_names: bytes  # RINEX 2 lists the satellites before the records


class RinexReader:
    """The `Reader` of RINEX observation files, which may be concatenated."""

    format = "rinex"

    def __init__(self) -> None:
        self.header = Header()
        self._layout: RecordLayout | None = None
        self._line_buffer = LineBuffer()
        self._phase_gate = PhaseGate()
        self._buffer = b""
        self._skipped_bytes = 0
        self._counts_to_verify = 1  # until the satellite count may end an epoch
        self._is_after_epoch = self._in_header = False
        self._pending_epochs: list[_PendingEpoch] = []
        self._epochs: list[Epoch] = []

    @property
    def receiver(self) -> str | None:
        return self.header.receiver

    @property
    def marker(self) -> str | None:
        return self.header.marker

    @property
    def skipped_bytes(self) -> int:
        return self._skipped_bytes + self._line_buffer.skipped_bytes

    def feed(self, data: bytes) -> list[Epoch]:
        lines = self._line_buffer.feed(data)
        return self._parse_lines(lines, at_eof=False) if lines else []

    def flush(self) -> list[Epoch]:
        return []

    def close(self) -> list[Epoch]:
        partial_line = self._line_buffer.close()
        # Editors strip the blank lines that may end the last record of RINEX 2.
        padding = b"\n" * (self._get_layout().lines_per_record - (not partial_line))
        return self._parse_lines(partial_line + padding, at_eof=True)

    def explain_missing_cn0(self) -> str:
        if self.header.file_type != "O":
            description = _OTHER_FILE_TYPES.get(self.header.file_type, "non-observation")
            return f"this is a RINEX {description} file; use the observation file"
        if not self.header.observables:
            return "the RINEX header is truncated or lists no observation types"
        if not self._get_layout().has_cn0:
            return "this RINEX file has no S (signal strength) observable"
        return "this RINEX file has no complete epoch with a signal strength in dB-Hz"

    def _get_layout(self) -> RecordLayout:
        self._layout = self._layout or RecordLayout(self.header)
        return self._layout

    def _parse_lines(self, lines: bytes, at_eof: bool) -> list[Epoch]:
        self._buffer += lines
        while self._buffer:  # repeats only if a header changes the version
            is_version_2 = self.header.version < 3
            block = LineBlock(self._buffer, keep_blank_lines=is_version_2)
            next_line = self._scan_block(block, is_version_2, at_eof)
            self._decode_pending_epochs(block)
            self._buffer = self._buffer[block.get_offset(next_line) :]
            if is_version_2 == (self.header.version < 3):
                break
        if len(self._buffer) > _MAX_PENDING_BYTES and self.header.version >= 3:
            self._buffer = _BLANK_LINE.sub(b"", self._buffer)
        epochs, self._epochs = self._epochs, []
        return epochs

    def _scan_block(self, block: LineBlock, is_version_2: bool, at_eof: bool) -> int:
        """Parse the epoch lines and header lines. Return the index of the first unconsumed line."""
        chars, starts, line_count = block.chars, block.starts, len(block.starts)
        lengths = block.ends - starts
        candidate_mask = _IS_LABEL_START[chars[starts + 60]] & (lengths > 60)
        if is_version_2:  # in the epoch flag column, a record has a decimal point or a blank
            has_flag = (chars[starts + 26] == ord(" ")) & (chars[starts + 28] >= ord("0"))
            candidate_mask |= has_flag & (lengths > 30)
        else:
            candidate_mask |= chars[starts] == ord(">")
        candidates = candidate_mask.nonzero()[0]
        next_line = 0
        bounds = pairwise([*candidates.tolist(), line_count])
        for (line, stop), offset in zip(bounds, starts[candidates].tolist(), strict=False):
            while next_line < line:
                next_line = self._parse_other_line(block, next_line)
                if is_version_2 != (self.header.version < 3):
                    return next_line
            match = _EPOCH_LINE.match(block.text, offset)
            if (
                match
                and (match[1] or not self._in_header)
                and (is_version_2 or block.text[offset] == ord(">"))
            ):
                next_line = self._parse_epoch(block, match, line, stop, stop == line_count, at_eof)
                if next_line == line:
                    return next_line
        while next_line < line_count and is_version_2 == (self.header.version < 3):
            next_line = self._parse_other_line(block, next_line)
        return next_line

    def _parse_other_line(self, block: LineBlock, index: int) -> int:
        """Parse a line outside any epoch as a header record, or skip it. Return the next index."""
        line = block.get_line(index)
        has_label = b"RINEX VERSION" in line or (_HEADER_LABEL.search(line, 40) and line.isascii())
        if has_label or self._in_header:
            self._decode_pending_epochs(block)
            header = self.header.parse_line(decode_text_field(line, "utf-8-sig"))
            self._in_header |= header is not self.header
            self._in_header &= b"END OF HEADER" not in line
            self.header, self._layout = header, None
        elif line.strip():
            self._skipped_bytes += len(line) + 1
            if self._is_after_epoch and re.match(rb"[A-Z][ \d]\d ", line):
                self._counts_to_verify = _REQUIRED_CORRECT_COUNTS
        self._is_after_epoch = False
        return index + 1

    def _parse_epoch(
        self,
        block: LineBlock,
        match: re.Match[bytes],
        line: int,
        stop: int,
        is_last: bool,
        at_eof: bool,
    ) -> int:
        """Queue the epoch at `line`, whose records end before `stop`.

        Returns:
            The index of the next line to parse, which is `line` if more input is required.
        """
        flag, count = int(match[7]), int(match[8])
        self._in_header = self._is_after_epoch = False
        if 1 < flag < _FLAG_CYCLE_SLIPS:  # header records follow
            if flag in (_FLAG_START_MOVING, _FLAG_NEW_SITE):
                self._decode_pending_epochs(block)
                self.header.is_moving, self._layout = flag == _FLAG_START_MOVING, None
            return line + 1
        layout = self._layout or self._get_layout()
        first_line = line + (max(1, -(-count // 12)) if layout.is_version_2 else 1)
        end = first_line + min(count, MAX_SATELLITES) * layout.lines_per_record
        is_count_trusted = layout.is_version_2 or not self._counts_to_verify
        limit = end if is_count_trusted else first_line + MAX_SATELLITES
        if is_last and not at_eof and stop < limit:
            return line
        stop = min(stop, limit)
        time, missing_count = self._parse_time(match), end - stop
        # With reliable counts, missing lines are lost records, and must not resemble jamming.
        is_truncated = missing_count > 0 and (
            layout.is_version_2
            or (is_last and at_eof)
            or (is_count_trusted and 4 * missing_count > count)
        )
        self._counts_to_verify = (
            _REQUIRED_CORRECT_COUNTS if missing_count else max(0, self._counts_to_verify - 1)
        )
        if time is None or is_truncated or count > MAX_SATELLITES:
            self._skipped_bytes += sum(
                len(block.get_line(index)) + 1 for index in range(line, stop)
            )
            return stop
        if missing_count < 0:
            stop = _find_repeated_satellite(block, first_line, stop)
        if flag != _FLAG_CYCLE_SLIPS:
            names = (
                _parse_satellite_list(block, line, first_line, count)
                if layout.is_version_2
                else b""
            )
            record_count = (stop - first_line) // layout.lines_per_record
            self._pending_epochs.append(_PendingEpoch(time, first_line, record_count, names))
        self._is_after_epoch = True
        return stop

    def _parse_time(self, match: re.Match[bytes]) -> float | None:
        if match[1] is None:
            return None
        try:
            day_s = compute_midnight_s(expand_year(int(match[1])), int(match[2]), int(match[3]))
        except ValueError:
            return None
        return self.header.convert_to_utc(
            day_s + int(match[4]) * 3600 + int(match[5]) * 60 + float(match[6])
        )

    def _decode_pending_epochs(self, block: LineBlock) -> None:
        """Decode the records of all queued epochs in one vectorised pass."""
        if not self._pending_epochs:
            return
        layout = self._get_layout()
        times, first_lines, counts, satellite_lists = zip(*self._pending_epochs, strict=True)
        self._pending_epochs = []
        record_offsets = np.cumsum((0, *counts))
        lines = np.repeat(first_lines - record_offsets[:-1] * layout.lines_per_record, counts)
        lines += np.arange(0, record_offsets[-1] * layout.lines_per_record, layout.lines_per_record)
        if layout.is_version_2:
            names = np.frombuffer(b"".join(satellite_lists), np.uint8).reshape(-1, 3).copy()
            names[names[:, 0] == ord(" "), 0] = ord("G")
        else:
            names = block.chars[block.starts[lines, None] + _NAME_COLUMNS]
        records = layout.decode_records(block, lines, names)
        valid = records.valid_mask
        incomplete = [False] * len(times)
        if not valid.all():
            invalid_lines = lines[~valid]
            self._skipped_bytes += int(
                (block.ends[invalid_lines] - block.starts[invalid_lines] + 1).sum()
            )
            invalid_counts = np.diff(np.searchsorted((~valid).nonzero()[0], record_offsets))
            # An epoch that lost over a quarter of its records would resemble jamming.
            incomplete = (4 * invalid_counts > np.array(counts)).tolist()
        row_ranges = pairwise(np.searchsorted(records.record_indices, record_offsets).tolist())
        keys, cn0_dbhz, phase = records.keys, records.cn0_dbhz, records.phase
        for time, (start, stop), is_incomplete in zip(times, row_ranges, incomplete, strict=True):
            rows = slice(start, min(stop, start + MAX_SIGNALS))
            signals = self._phase_gate.apply(Signals(keys[rows], cn0_dbhz[rows], phase[rows]))
            has_signal_data = layout.has_cn0 and not is_incomplete
            self._epochs.append(
                Epoch(time, signals if has_signal_data else None, position=layout.position)
            )


def _parse_satellite_list(block: LineBlock, line: int, first_line: int, count: int) -> bytes:
    """Return the satellite names of a RINEX 2 epoch, which has 12 on each line."""
    rows = (block.get_line(index)[32:68].ljust(36) for index in range(line, first_line))
    return b"".join(rows)[: 3 * count]


def _find_repeated_satellite(block: LineBlock, first_line: int, stop: int) -> int:
    """Return the first line that repeats a satellite, after a lost epoch line, or else `stop`."""
    seen = set()
    for index in range(first_line, stop):
        if (name := block.get_line(index)[:3]) in seen:
            return index
        seen.add(name)
    return stop
