"""The envelope of every bridge message: SLIP delimiters, magic, version, type and CRC-32."""

import zlib
from typing import NamedTuple

VERSION = 1
MAGIC = b"JB"
END, ESC = b"\xc0", b"\xdb"  # SLIP, RFC 1055
ESCAPED_END, ESCAPED_ESC = b"\xdb\xdc", b"\xdb\xdd"
ENVELOPE_BYTES = 8  # magic, version, type and CRC
MAX_FRAME_BYTES = 24_576  # as transmitted: the largest epoch, with every byte escaped

_CRC_RESIDUE = 0x2144DF1C  # CRC-32 of any bytes followed by their own CRC


class Frame(NamedTuple):
    """A frame whose CRC is valid."""

    version: int
    """The sender's protocol version."""
    message_type: int
    """The type byte, such as 0x82 for a verdict."""
    payload: bytes
    """The unescaped bytes between the type and the CRC."""


def encode_frame(message_type: int, payload: bytes = b"", version: int = VERSION) -> bytes:
    """Return the bytes to transmit for one frame, including both delimiters."""
    body = MAGIC + bytes((version, message_type)) + payload
    body += zlib.crc32(body).to_bytes(4, "little")
    return END + body.replace(ESC, ESCAPED_ESC).replace(END, ESCAPED_END) + END


class FrameReader:
    """Extracts the valid frames from a byte stream. `skipped_bytes` counts all other bytes."""

    def __init__(self) -> None:
        self.skipped_bytes = 0
        self._pending = bytearray()

    def feed(self, data: bytes) -> list[Frame]:
        """Consume `data`, which may be split anywhere, and return the completed frames."""
        *segments, remainder = data.split(END)
        if segments and self._pending:
            segments[0] = bytes(self._pending) + segments[0]
            self._pending.clear()
        # Buffer one byte over the limit, so that an oversized frame is rejected for any split.
        buffered = remainder[: MAX_FRAME_BYTES + 1 - len(self._pending)]
        self._pending += buffered
        self.skipped_bytes += len(remainder) - len(buffered)
        frames = []
        for segment in filter(None, segments):
            body = segment.replace(ESCAPED_END, END).replace(ESCAPED_ESC, ESC)
            has_valid_size = len(body) >= ENVELOPE_BYTES and len(segment) <= MAX_FRAME_BYTES
            if has_valid_size and body.startswith(MAGIC) and zlib.crc32(body) == _CRC_RESIDUE:
                frames.append(Frame(body[2], body[3], body[4:-4]))
            else:
                self.skipped_bytes += len(segment)
        return frames

    def close(self) -> None:
        """End the input, and count an unterminated frame as skipped."""
        self.skipped_bytes += len(self._pending)
        self._pending.clear()
