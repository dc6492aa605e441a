"""The bridge protocol in both directions, as specified in firmware_bridge/PROTOCOL.md."""

from jamedge.formats.bridge.framing import FrameReader
from jamedge.formats.bridge.protocol import Bye, Hello, Tick
from jamedge.formats.bridge.reader import BridgeReader

__all__ = ["BridgeReader", "Bye", "FrameReader", "Hello", "Tick"]
