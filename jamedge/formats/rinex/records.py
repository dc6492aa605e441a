"""Vectorised decoding of C/N0 and phase lock from RINEX observation records.

An observation is 16 characters: an F14.3 value, a loss-of-lock digit and a strength digit. Eight of
them contain everything required, so each observation is loaded as one 64-bit integer.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jamedge.core.epoch import MAX_CN0_DBHZ, PHASE_UNKNOWN, PRN_SHIFT, SYSTEMS
from jamedge.formats.rinex.header import Header
from jamedge.formats.signal_ids import NO_KEY, pack_rinex_key

Indices = NDArray[np.intp]

_PADDING = b" " * 80  # appended to a block, so that reads past its last line stay in bounds
_ABSENT_COLUMN = 1 << 20  # the column of an observable that a system does not have

_SYSTEM_INDICES = np.full(256, len(SYSTEMS), np.intp)
_SYSTEM_INDICES[list(SYSTEMS.encode())] = range(len(SYSTEMS))
_DIGIT_VALUES = np.full(256, -1000, np.int32)
_DIGIT_VALUES[list(b" 0123456789")] = [0, *range(10)]


def _pack_uint64(text: bytes) -> np.uint64:
    return np.uint64(int.from_bytes(text, "little"))


_BLANK, _ZERO_PHASE = _pack_uint64(b" " * 8), _pack_uint64(b"  0.000\0")
_LOW_7_BYTES_MASK = _pack_uint64(b"\xff" * 7)


class DecodedRecords(NamedTuple):
    """The signals of several records. Every array but `valid_mask` has one row for each signal."""

    valid_mask: NDArray[np.bool_]  # for each record, whether its satellite name is valid
    record_indices: Indices
    keys: NDArray[np.int32]
    cn0_dbhz: NDArray[np.float64]
    phase: NDArray[np.int8]


class LineBlock:
    """Complete lines of a file, with their start and end offsets."""

    def __init__(self, text: bytes, keep_blank_lines: bool) -> None:
        self.size = len(text)
        self.text = text + _PADDING
        self.chars = np.frombuffer(self.text, np.uint8)
        self.uint64_view = np.ndarray((len(self.text) - 7,), "<u8", self.text, strides=(1,))
        self.ends = (self.chars == 10).nonzero()[0]
        self.starts = np.concatenate(([0], self.ends + 1))[:-1]
        if not keep_blank_lines:
            nonblank = self.ends - self.starts > 2
            self.starts, self.ends = self.starts[nonblank], self.ends[nonblank]

    def get_line(self, index: int) -> bytes:
        return self.text[self.starts[index] : self.ends[index]]

    def get_offset(self, index: int) -> int:
        """Return the start of line `index`, or the block size if there is no such line."""
        return int(self.starts[index]) if index < len(self.starts) else self.size


class RecordLayout:
    """The locations of each system's S and L observables in a record, for one header."""

    def __init__(self, header: Header) -> None:
        self.is_version_2 = header.version < 3
        self.position = header.compute_position()
        max_observable_count = max(map(len, header.observables.values()), default=0)
        self.lines_per_record = max(1, -(-max_observable_count // 5)) if self.is_version_2 else 1
        signals_by_system = [self._locate_signals(header, system) for system in SYSTEMS]
        table = np.zeros((6, len(SYSTEMS) + 1, max(1, *map(len, signals_by_system))), np.intp)
        table[2] = _ABSENT_COLUMN
        for system, rows in enumerate(signals_by_system):
            table[:, system, : len(rows)] = np.array(rows, np.intp).reshape(-1, 6).T
        self.has_cn0 = any(signals_by_system)
        self._keys, self._cn0_line, self._cn0_end = table[:3]
        self._phase_line, self._phase_end, self._scale = table[3:]

    def _locate_signals(self, header: Header, system: str) -> list[tuple[int, ...]]:
        """Return for each signal its key without PRN, S location, L location and divisor."""
        observables, rows = header.observables.get(system, []), {}
        for index, name in enumerate(observables):
            key = pack_rinex_key(system, 1, header.get_signal_name(system, name))
            if name[0] == "S" and key != NO_KEY:
                phase = "L" + name[1:]
                phase_location = (
                    self._locate_observable(observables.index(phase))
                    if phase in observables
                    else (0, _ABSENT_COLUMN)
                )
                factors = header.scale_factors
                scale = factors.get((system, name)) or factors.get((system, ""), 1)
                rows[key] = (
                    key - (1 << PRN_SHIFT),
                    *self._locate_observable(index),
                    *phase_location,
                    1000 * scale,
                )
        return list(rows.values())

    def _locate_observable(self, index: int) -> tuple[int, int]:
        """Return the line within the record, and the end column of the value."""
        return (index // 5, index % 5 * 16 + 14) if self.is_version_2 else (0, index * 16 + 17)

    def decode_records(
        self, block: LineBlock, lines: Indices, names: NDArray[np.uint8]
    ) -> DecodedRecords:
        """Decode the records that start at `lines`. `names` has the satellite name of each."""
        system = _SYSTEM_INDICES[names[:, 0]]
        prn = _DIGIT_VALUES[names[:, 1]] * 10 + _DIGIT_VALUES[names[:, 2]]
        valid = (system < len(SYSTEMS)) & (prn > 0)
        system[~valid] = len(SYSTEMS)
        line = lines[:, None] + self._cn0_line[system] if self.is_version_2 else lines[:, None]
        end = block.starts[line] + self._cn0_end[system]
        present = (end <= block.ends[line]).ravel().nonzero()[0]
        end = end.ravel()[present]
        fields = block.uint64_view[end - 8]
        nonblank = (fields != _BLANK).nonzero()[0]
        record, column = np.divmod(present[nonblank], self._cn0_end.shape[1])
        cell = system[record] * self._cn0_end.shape[1] + column
        cn0_dbhz = (
            _parse_thousandths(block, fields[nonblank], end[nonblank]) / self._scale.ravel()[cell]
        )
        tracked = (cn0_dbhz > 0) & (cn0_dbhz <= MAX_CN0_DBHZ)
        if not tracked.all():
            record, cell, cn0_dbhz = record[tracked], cell[tracked], cn0_dbhz[tracked]
        keys = (self._keys.ravel()[cell] + (prn[record] << PRN_SHIFT)).astype(np.int32)
        phase = self._decode_phase(block, lines[record], cell)
        return DecodedRecords(valid, record, keys, cn0_dbhz, phase)

    def _decode_phase(self, block: LineBlock, line: Indices, cell: Indices) -> NDArray[np.int8]:
        """A signal is locked if its phase is present and nonzero, and its LLI bit 0 is clear."""
        if self.is_version_2:
            line = line + self._phase_line.ravel()[cell]
        column = self._phase_end.ravel()[cell]
        end, line_end = block.starts[line] + column, block.ends[line]
        fields = block.uint64_view[np.minimum(end, line_end) - 7]
        chars = fields.view(np.uint8)
        # A CR in the LLI column has bit 0 set too, so bit 4, which digits have, is also tested.
        locked = (end <= line_end) & (chars[3::8] == 46) & (chars[7::8] & 17 != 17)
        is_nonzero = fields & _LOW_7_BYTES_MASK != _ZERO_PHASE
        phase: NDArray[np.int8] = (locked & is_nonzero).view(np.int8)
        phase[column == _ABSENT_COLUMN] = PHASE_UNKNOWN
        return phase


_DIGIT_WEIGHTS = np.array([0, 100_000, 10_000, 1000, 0, 100, 10, 1], np.float64)
_LOW_NIBBLES_MASK = _pack_uint64(b"\x0f" * 8)
_FORMAT_MASK = _pack_uint64(b"\xff\xe0\xe0\xe0\xff\xf0\xf0\xf0")
_EXPECTED_FORMAT = _pack_uint64(b"    .000")


def _parse_thousandths(
    block: LineBlock, fields: NDArray[np.uint64], ends: Indices
) -> NDArray[np.float64]:
    """Return 1000 times each value, from the last eight characters, such as "  45.250"."""
    digits = (fields & _LOW_NIBBLES_MASK).view(np.uint8).reshape(-1, 8)
    values: NDArray[np.float64] = digits @ _DIGIT_WEIGHTS
    for index in (fields & _FORMAT_MASK != _EXPECTED_FORMAT).nonzero()[0].tolist():
        try:  # another number of decimals, or corruption
            values[index] = float(block.text[ends[index] - 14 : ends[index]]) * 1000
        except ValueError:
            values[index] = 0
    return values
