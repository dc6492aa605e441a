"""Reassembly of lines from chunks that are split at arbitrary offsets."""

MAX_LINE_BYTES = 4096


class LineBuffer:
    """Buffers an unterminated line, and discards lines longer than `MAX_LINE_BYTES`."""

    def __init__(self) -> None:
        self.skipped_bytes = 0
        self._partial_line = b""
        self._is_discarding = False

    def feed(self, data: bytes) -> bytes:
        """Return the lines that `data` completes, with their terminators."""
        if self._is_discarding:
            end = data.find(b"\n") + 1
            self.skipped_bytes += end or len(data)
            self._is_discarding = not end
            data = data[end:] if end else b""
        data = self._partial_line + data
        segments, start, offset = [], 0, 0
        while len(data) - offset > MAX_LINE_BYTES:
            end = data.rfind(b"\n", offset, offset + MAX_LINE_BYTES + 1) + 1
            if not end:
                segments.append(data[start:offset])
                end = data.find(b"\n", offset) + 1
                self._is_discarding = not end
                start = end = end or len(data)
                self.skipped_bytes += end - offset
            offset = end
        end = max(data.rfind(b"\n", start) + 1, start)
        self._partial_line = data[end:]
        return b"".join([*segments, data[start:end]])

    def close(self) -> bytes:
        """Return the last line if it is unterminated, or else no bytes."""
        partial_line, self._partial_line = self._partial_line, b""
        return partial_line
