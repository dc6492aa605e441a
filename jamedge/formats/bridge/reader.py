"""A saved or piped stream of a client's frames, as an input format of `Decoder`."""

from jamedge.core.epoch import Epoch, Position
from jamedge.core.errors import InputError, NewerVersionError
from jamedge.formats.bridge.framing import ENVELOPE_BYTES, FrameReader
from jamedge.formats.bridge.parser import MessageParser
from jamedge.formats.bridge.protocol import Hello


class BridgeReader:
    """Extracts epochs. Ticks are ignored, and a host position fills the next epoch's absent fix."""

    format = "bridge"

    def __init__(self) -> None:
        self.receiver: str | None = None
        self._frame_reader = FrameReader()
        self._parser = MessageParser()
        self._host_position: Position | None = None
        self._malformed_bytes = 0
        self._missing_cn0_reason = "the bridge frames contain no tracked signal"

    @property
    def skipped_bytes(self) -> int:
        return self._frame_reader.skipped_bytes + self._malformed_bytes

    def feed(self, data: bytes) -> list[Epoch]:
        epochs = []
        for frame in self._frame_reader.feed(data):
            try:
                message = self._parser.parse_frame(frame)
            except NewerVersionError:
                raise
            except InputError as error:
                self._malformed_bytes += len(frame.payload) + ENVELOPE_BYTES
                self._missing_cn0_reason = str(error)
                continue
            if isinstance(message, Epoch):
                message.position = message.position or self._host_position
                self._host_position = None
                epochs.append(message)
            elif isinstance(message, Position):
                self._host_position = message
            elif isinstance(message, Hello):
                self.receiver = message.receiver or None
        return epochs

    def flush(self) -> list[Epoch]:
        return []

    def close(self) -> list[Epoch]:
        self._frame_reader.close()
        return []

    def explain_missing_cn0(self) -> str:
        return self._missing_cn0_reason
