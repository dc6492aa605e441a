"""Framing of the messages on a receiver's port, where protocols and line noise may be mixed."""

import re
from collections.abc import Callable
from importlib import import_module
from typing import NamedTuple

from jamedge.core.epoch import Epoch
from jamedge.formats.stream.epoch_assembler import EpochAssembler

# A parser's `parse_message(buffer, start)` returns the end offset of the message, or one of these.
INVALID, INCOMPLETE = 0, -1
_ParseMessage = Callable[[bytes, int], int]


class _Protocol(NamedTuple):
    sync: bytes  # a regular expression for the first two bytes of a message
    module_name: str  # it also defines `NO_CN0_MESSAGE`
    class_name: str


# In the order of preference for `Demultiplexer.format`.
_PROTOCOLS = {
    "ubx": _Protocol(rb"\xb5\x62", "jamedge.formats.ubx.protocol", "UbxParser"),
    "sbf": _Protocol(rb"\$@", "jamedge.formats.sbf", "SbfParser"),
    "rtcm3": _Protocol(rb"\xd3[\x00-\x03]", "jamedge.formats.rtcm3", "Rtcm3Parser"),
    "gpsd": _Protocol(rb'\{"', "jamedge.formats.gpsd", "GpsdParser"),
    "nmea": _Protocol(rb"![A-Z]|\$[A-Z]", "jamedge.formats.nmea.protocol", "NmeaParser"),
}
# `re` searches faster if every alternative starts with a literal byte, so the named groups are
# empty and come last. NMEA's first alternative therefore has no group.
_SYNC = re.compile(
    b"|".join(b"%s(?P<%s>)" % (entry.sync, name.encode()) for name, entry in _PROTOCOLS.items())
)
_FIRST_SYNC_BYTES = b"\xb5$!\xd3{"
# Loggers put a short printable timestamp or tag before a message. Any other gap is corruption.
_CORRUPTION = re.compile(rb"[^\t -~]|[${]")
_MAX_PREFIX_BYTES = 128
_BOM = b"\xef\xbb\xbf"
_COMMENT = re.compile(rb"[^\x00-\x08\n\r]+")


class Demultiplexer:
    """The `Reader` that passes each message to its parser, and resynchronises after corruption."""

    def __init__(self) -> None:
        self.skipped_bytes = 0
        self._assembler = EpochAssembler()
        self._parsers: dict[str, _ParseMessage] = {}
        self._detected_protocols: set[str] = set()
        self._buffer = b""
        self._in_preamble, self._in_comment = True, False
        self._gap_bytes, self._is_gap_corrupt = 0, False

    @property
    def format(self) -> str | None:
        """The protocol of the selected C/N0 source, or else the preferred detected protocol."""
        if source := self._assembler.source:
            return source.format
        return next((name for name in _PROTOCOLS if name in self._detected_protocols), None)

    @property
    def receiver(self) -> str | None:
        return self._assembler.receiver

    def feed(self, data: bytes) -> list[Epoch]:
        self._buffer += data
        if not self._in_preamble or self._skip_preamble():
            self._parse_buffer(at_eof=False)
        return self._assembler.pop_epochs()

    def flush(self) -> list[Epoch]:
        self._assembler.flush()
        return self._assembler.pop_epochs()

    def close(self) -> list[Epoch]:
        if self._buffer:
            self._parse_buffer(at_eof=True)
        self._assembler.close()
        return self._assembler.pop_epochs()

    def explain_missing_cn0(self) -> str:
        if self._assembler.source:
            return f"the {self._assembler.source.name} messages list no tracked signal"
        assert self.format is not None  # `Decoder` explains an unknown format itself
        return str(import_module(_PROTOCOLS[self.format].module_name).NO_CN0_MESSAGE)

    def _skip_preamble(self) -> bool:
        """Skip a log's leading # lines, which may quote messages. Return whether they ended."""
        buffer, offset = self._buffer.removeprefix(_BOM), 0
        while self._in_comment or buffer.startswith((b"#", b"\r", b"\n"), offset):
            comment = _COMMENT.match(buffer, offset)
            offset = comment.end() if comment else offset
            self._in_comment = offset == len(buffer)
            if self._in_comment:
                break
            offset += buffer[offset] in b"\r\n"
        self._buffer = buffer[offset:]
        self._in_preamble = _BOM.startswith(self._buffer)
        return not self._in_preamble

    def _parse_buffer(self, at_eof: bool) -> None:
        size = len(self._buffer)
        buffer = self._buffer + b"\n" if at_eof else self._buffer
        offset = 0
        while offset < size:
            sync = _SYNC.search(buffer, offset)
            if sync is None:
                end = size - (not at_eof and buffer[-1] in _FIRST_SYNC_BYTES)
                self._skip_gap(buffer[offset:end])
                offset = end
                break
            start, name = sync.start(), sync.lastgroup or "nmea"
            if start > offset:
                self._skip_gap(buffer[offset:start])
            end = (self._parsers.get(name) or self._load_parser(name))(buffer, start)
            if end > 0:
                self._detected_protocols.add(name)
                self._gap_bytes, self._is_gap_corrupt = 0, False
                offset = end
            elif end == INCOMPLETE and not at_eof:
                offset = start
                break
            else:
                offset = start + 1
                self._skip_gap(buffer[start:offset])
        self._buffer = buffer[offset:size]

    def _load_parser(self, name: str) -> _ParseMessage:
        protocol = _PROTOCOLS[name]
        parser_class = getattr(import_module(protocol.module_name), protocol.class_name)
        self._parsers[name] = parser_class(self._assembler).parse_message
        return self._parsers[name]

    def _skip_gap(self, gap: bytes) -> None:
        """Consume bytes between messages, and count them as skipped unless they are a prefix."""
        if not self._gap_bytes and not self._is_gap_corrupt:
            gap = gap.lstrip()
        self._gap_bytes += len(gap)
        if self._is_gap_corrupt or self._gap_bytes > _MAX_PREFIX_BYTES or _CORRUPTION.search(gap):
            self.skipped_bytes += self._gap_bytes
            self._gap_bytes, self._is_gap_corrupt = 0, True
            self._assembler.mark_corrupt()
