"""Decoding of the text that receiver messages embed, such as model names and serial numbers."""

from typing import Literal


def decode_text_field(field: bytes, encoding: Literal["ascii", "utf-8-sig"] = "ascii") -> str:
    """Decode `field`. An invalid byte becomes U+FFFD, so that a name never invalidates a message.

    Saved baselines are matched by receiver name, so the `encoding` of a format must not change.
    """
    return field.decode(encoding, "replace")


def decode_null_terminated(field: bytes) -> str:
    """Decode a fixed-width ASCII `field` up to its first null byte."""
    return decode_text_field(field.partition(b"\0")[0])
