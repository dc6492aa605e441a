"""Detection of a stream's format from its content, and dispatch to that format's reader."""

import re
from importlib import import_module
from typing import NamedTuple, Protocol

from jamedge.core.epoch import Epoch
from jamedge.core.errors import DecodeError, InputError
from jamedge.formats.line_buffer import MAX_LINE_BYTES
from jamedge.formats.stream.demultiplexer import Demultiplexer

BLOCK_BYTES = 1 << 17  # the maximum decoded at once, which bounds temporary memory
_DETECTION_BLOCK_BYTES = 1 << 13
_MAX_SIGNATURE_BYTES = 64


class _FileFormat(NamedTuple):
    signature: bytes  # a regular expression that matches at most `_MAX_SIGNATURE_BYTES`
    module_name: str
    class_name: str


# Formats that a signature identifies. `Demultiplexer` searches any other input for messages.
_FILE_FORMATS = {
    "rinex": _FileFormat(rb"RINEX VERSION / TYPE", "jamedge.formats.rinex.reader", "RinexReader"),
    "gnsslogger": _FileFormat(
        rb"# ?(?:Raw|Agc|Status),|\n(?:Raw|Agc),\d{1,20},\d{1,20},",
        "jamedge.formats.gnsslogger",
        "GnssLoggerReader",
    ),
    "bridge": _FileFormat(
        rb"\xc0JB[\x01-\x1f][\x01-\x05]", "jamedge.formats.bridge", "BridgeReader"
    ),
}
_SIGNATURE = re.compile(
    b"|".join(
        b"(?P<%s>%s)" % (name.encode(), file_format.signature)
        for name, file_format in _FILE_FORMATS.items()
    )
    + rb"|(?P<hatanaka>CRINEX VERS)"
)
_SUPPORTED_FORMATS = (
    "RINEX observations, NMEA, UBX, GnssLogger, RTCM 3, SBF, gpsd JSON or bridge frames"
)


class Reader(Protocol):
    """The decoder of one file format, or of mixed protocols. The members are as in `Decoder`."""

    @property
    def format(self) -> str | None: ...
    @property
    def receiver(self) -> str | None: ...
    @property
    def skipped_bytes(self) -> int: ...
    def feed(self, data: bytes) -> list[Epoch]: ...
    def flush(self) -> list[Epoch]: ...
    def close(self) -> list[Epoch]: ...
    def explain_missing_cn0(self) -> str: ...


class Decoder:
    """Decodes any supported stream into epochs. The result is independent of chunk boundaries."""

    def __init__(self) -> None:
        self.has_cn0 = False
        """Whether any epoch so far had a tracked signal."""
        self._reader: Reader = Demultiplexer()
        self._lookback: bytes | None = b"\n"  # the latest bytes; None once the format is known
        self._fed_bytes = 0
        self._has_line_feed = False

    @property
    def format(self) -> str | None:
        """One of rinex, gnsslogger, ubx, nmea, rtcm3, sbf, gpsd and bridge, once detected."""
        return self._reader.format

    @property
    def receiver(self) -> str | None:
        """The receiver's model or serial number, if the stream contains it."""
        return self._reader.receiver

    @property
    def marker(self) -> str | None:
        """The RINEX marker name, or None for any other format."""
        return getattr(self._reader, "marker", None)

    @property
    def skipped_bytes(self) -> int:
        """The number of fed bytes that were corrupt or truncated."""
        return self._reader.skipped_bytes

    def feed(self, data: bytes) -> list[Epoch]:
        """Decode `data`, and return the epochs that it completes.

        Raises:
            DecodeError: The input is Hatanaka-compressed.
            InputError: The input has frames of another bridge protocol version.
        """
        data, epochs, offset = bytes(data), [], 0
        self._fed_bytes += len(data)
        self._has_line_feed = self._has_line_feed or b"\n" in data
        while self._lookback is not None and offset < len(data):
            block = data[offset : offset + _DETECTION_BLOCK_BYTES]
            epochs += self._detect_and_decode(self._lookback, block)
            offset += _DETECTION_BLOCK_BYTES
        while offset < len(data):
            epochs += self._reader.feed(data[offset : offset + BLOCK_BYTES])
            offset += BLOCK_BYTES
        return epochs if self.has_cn0 else self._update_has_cn0(epochs)

    def flush(self) -> list[Epoch]:
        """Return the pending epoch when the input is idle, unless it is known to be incomplete."""
        return self._update_has_cn0(self._reader.flush())

    def finish(self) -> list[Epoch]:
        """End the input, and return the remaining epochs without checking `has_cn0`."""
        return self._update_has_cn0(self._reader.close())

    def close(self) -> list[Epoch]:
        """End the input, and return the remaining epochs.

        Raises:
            DecodeError: The input was empty, of an unknown format or without C/N0.
        """
        epochs = self.finish()
        if not self.has_cn0:
            raise DecodeError(self.explain_missing_cn0())
        return epochs

    def explain_missing_cn0(self) -> str:
        """Return the cause, as one line, while `has_cn0` is false."""
        if not self._fed_bytes:
            return "the input is empty"
        if self.format is None:
            return f"not a receiver recording: found no {_SUPPORTED_FORMATS}"
        if self.format in ("rinex", "gnsslogger") and not self._has_line_feed:
            return "the input has no line feeds; if its lines end in CR alone, convert them to LF"
        return f"no C/N0: {self._reader.explain_missing_cn0()}"

    def _update_has_cn0(self, epochs: list[Epoch]) -> list[Epoch]:
        self.has_cn0 = self.has_cn0 or any(epoch.signals for epoch in epochs)
        return epochs

    def _detect_and_decode(self, lookback: bytes, data: bytes) -> list[Epoch]:
        """Select the reader by whichever ends first: a file signature or a valid message."""
        buffer = lookback + data
        match = _SIGNATURE.search(buffer, max(0, len(lookback) - _MAX_SIGNATURE_BYTES))
        signature_end = match.end() - len(lookback) if match else len(data)
        epochs = self._reader.feed(data[:signature_end])
        if self._reader.format is not None:
            self._lookback = None
            return epochs + self._reader.feed(data[signature_end:])
        if match is None:
            self._lookback = buffer[-2 * MAX_LINE_BYTES :]
            return epochs
        if match.lastgroup not in _FILE_FORMATS:
            raise DecodeError(
                "Hatanaka-compressed RINEX must be opened as a file, or decompressed first"
            )
        file_format = _FILE_FORMATS[match.lastgroup]
        reader: Reader = getattr(import_module(file_format.module_name), file_format.class_name)()
        self._reader, self._lookback = reader, None
        return reader.feed(buffer[max(1, match.end() - MAX_LINE_BYTES) :])


def has_frame(data: bytes) -> bool:
    """Return whether `data` contains a supported format, which confirms a serial baud rate."""
    decoder = Decoder()
    try:
        decoder.feed(data)
    except InputError:
        return False
    decoder.finish()
    return decoder.format is not None
