"""Decoding and truncation of text. Every text file is UTF-8, with or without a byte order mark."""

import io
from pathlib import Path
from typing import BinaryIO, Literal

from jamedge.core.errors import InputError

MAX_TEXT_FILE_CHARACTERS = 1_000_000


def open_text(stream: BinaryIO, errors: Literal["strict", "backslashreplace"]) -> io.TextIOWrapper:
    """Wrap `stream` in the text decoder, with universal newlines."""
    return io.TextIOWrapper(stream, "utf-8-sig", errors)


def read_text_file(path: Path) -> str:
    """Read a settings, token or certificate file.

    Raises:
        InputError: It is not UTF-8, or exceeds `MAX_TEXT_FILE_CHARACTERS`. The message names
            `path` and none of the content.
    """
    try:
        with path.open("rb") as stream, open_text(stream, "strict") as file:
            text = file.read(MAX_TEXT_FILE_CHARACTERS + 1)
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text; save it as UTF-8") from None
    if len(text) > MAX_TEXT_FILE_CHARACTERS:
        raise InputError(f"{path}: is over {MAX_TEXT_FILE_CHARACTERS} characters")
    return text


def truncate_utf8(text: str, max_bytes: int) -> str:
    """Return the longest prefix of `text` whose UTF-8 encoding fits in `max_bytes`."""
    return text.encode(errors="replace")[:max_bytes].decode(errors="ignore")
