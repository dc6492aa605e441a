"""Reading of files, zip members and standard input, with streaming decompression."""

import sys
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from jamedge.core.errors import DecodeError, InputError
from jamedge.formats.decoder import BLOCK_BYTES
from jamedge.sources.compression import (
    ZIP_MAGIC,
    Chunks,
    decompress_chunks,
    list_zip_members,
    open_zip,
    read_stream,
)

STDIN = Path("-")


class InputFile(NamedTuple):
    """A file, a member of a zip archive, or standard input."""

    path: Path
    size_bytes: int = 0
    member: str | None = None

    @property
    def label(self) -> str:
        """The name to use in messages."""
        if self.path == STDIN:
            return "standard input"
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @property
    def is_pipe(self) -> bool:
        """Whether the input can be read only once, and a read may block."""
        return self.path == STDIN or not self.path.is_file()

    def read_chunks(self) -> Chunks:
        """Yield the decompressed content.

        Raises:
            DecodeError: The rest is unreadable. All bytes before it have been yielded.
            MissingExtraError: The compression format needs the `archives` extra.
        """
        try:
            with (
                self._open_stream() as stream,
                closing(decompress_chunks(read_stream(stream))) as chunks,
            ):
                yield from chunks if self.is_pipe else _join_into_blocks(chunks)
        except OSError as error:
            raise DecodeError(error.strerror or str(error)) from error

    @contextmanager
    def _open_stream(self) -> Iterator[IO[bytes]]:
        if self.path == STDIN:
            yield sys.stdin.buffer
        elif self.member is None:
            with self.path.open("rb") as stream:
                yield stream
        else:
            with open_zip(self.path) as archive, archive.open(self.member) as stream:
                yield stream


def list_input_files(path: Path) -> list[InputFile]:
    """Return the members of `path` if it is a valid zip archive, and otherwise the file itself."""
    if path == STDIN or not path.is_file():
        return [InputFile(path)]
    single_file = [InputFile(path, path.stat().st_size)]
    try:
        with path.open("rb") as stream:
            if stream.read(len(ZIP_MAGIC)) != ZIP_MAGIC:
                return single_file
        with open_zip(path) as archive:
            members = list_zip_members(archive)
    except (InputError, OSError):  # the error recurs, and is reported, when the file is read
        return single_file
    return [
        InputFile(path, member.compress_size, member.filename) for member in members
    ] or single_file


def _join_into_blocks(chunks: Iterator[bytes]) -> Chunks:
    """Join small chunks up to `BLOCK_BYTES`, because large blocks decode faster."""
    block: list[bytes] = []
    size_bytes = 0
    try:
        for chunk in chunks:
            if size_bytes + len(chunk) > BLOCK_BYTES and block:
                yield b"".join(block)
                block, size_bytes = [], 0
            block.append(chunk)
            size_bytes += len(chunk)
    except InputError:
        yield b"".join(block)
        raise
    yield b"".join(block)
