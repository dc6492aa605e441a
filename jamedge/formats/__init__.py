"""Decoding of receiver bytes into epochs, without I/O. Each format is imported once detected."""

from jamedge.formats.decoder import Decoder, has_frame

__all__ = ["Decoder", "has_frame"]
