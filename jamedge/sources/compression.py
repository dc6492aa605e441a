"""Streaming decompression of gzip, bzip2, xz, zip, Unix compress and Hatanaka."""

import io
import os
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing, contextmanager
from importlib import import_module
from itertools import chain
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from jamedge.core.errors import DecodeError, InputError, MissingExtraError, require_extra
from jamedge.formats.decoder import BLOCK_BYTES

if TYPE_CHECKING:
    from zipfile import ZipFile, ZipInfo

MAX_LAYERS = 3  # such as Hatanaka in gzip in zip
MAX_ZIP_MEMBERS = 2000

Chunks = Generator[bytes, None, None]

ZIP_MAGIC = b"PK\x03\x04"
_UNIX_COMPRESS_MAGIC = b"\x1f\x9d"
_HATANAKA_LABEL = b"COMPACT RINEX FORMAT"
_MODULES_BY_MAGIC = {b"\x1f\x8b\x08": "gzip", b"BZh": "bz2", b"\xfd7zXZ\0": "lzma"}
_HEADER_BYTES = 40  # enough to identify each of these formats


class _ChunkReader(io.RawIOBase):
    """Adapts an iterator of chunks to the file interface."""

    def __init__(self, chunks: Iterator[bytes]) -> None:
        self._chunks, self._buffer = chunks, memoryview(b"")

    def readable(self) -> bool:
        return True

    def read(self, size: int = -1) -> bytes:
        self._buffer = self._buffer or memoryview(next(self._chunks, b""))
        data, self._buffer = self._buffer[:size], self._buffer[size:]
        return bytes(data)


@contextmanager
def _convert_library_errors(format_name: str) -> Iterator[None]:
    try:
        yield
    except (InputError, MemoryError):
        raise
    except EOFError as error:
        raise DecodeError(f"the {format_name} data is truncated") from error
    except Exception as error:  # the libraries' errors have no common base class
        raise DecodeError(f"the {format_name} data is corrupt or unsupported ({error})") from error


def decompress_chunks(chunks: Iterator[bytes], max_layers: int = MAX_LAYERS) -> Chunks:
    """Remove each layer of compression, which is identified by its first bytes.

    Raises:
        DecodeError: The data is corrupt or truncated, or has more than `max_layers` layers.
        MissingExtraError: The format needs the `archives` extra.
    """
    header = b""
    while len(header) < _HEADER_BYTES and (chunk := next(chunks, b"")):
        header += chunk
    chunks = chain([header], chunks)
    module_names = (name for magic, name in _MODULES_BY_MAGIC.items() if header.startswith(magic))
    if module_name := next(module_names, None):
        inner_chunks = _decompress_with_module(module_name, chunks)
    elif header.startswith(ZIP_MAGIC):
        inner_chunks = _decompress_zip(chunks, max_layers)
    elif header.startswith(_UNIX_COMPRESS_MAGIC):
        inner_chunks = _decompress_lzw(chunks)
    elif _HATANAKA_LABEL in header[:_HEADER_BYTES]:
        inner_chunks = _decompress_hatanaka(chunks)
    else:
        yield from chunks
        return
    if not max_layers:
        raise DecodeError(f"the data has more than {MAX_LAYERS} layers of compression")
    with closing(inner_chunks):
        yield from decompress_chunks(inner_chunks, max_layers - 1)


def _decompress_with_module(module_name: str, chunks: Iterator[bytes]) -> Chunks:
    with (
        _convert_library_errors("xz" if module_name == "lzma" else module_name),
        import_module(module_name).open(_ChunkReader(chunks)) as stream,
    ):
        yield from read_stream(stream)


def _decompress_zip(chunks: Iterator[bytes], max_layers: int) -> Chunks:
    """Decompress a non-seekable archive. Its index is at the end, so it is copied to a file."""
    from tempfile import TemporaryFile

    with TemporaryFile() as archive_file:
        archive_file.writelines(chunks)
        with open_zip(archive_file) as archive:
            for member in sorted(list_zip_members(archive), key=lambda member: member.filename):
                with archive.open(member) as stream:
                    yield from decompress_chunks(read_stream(stream), max_layers - 1)


def _read_pipe(write_input: Callable[[], object], sink: IO[bytes], source: IO[bytes]) -> Chunks:
    """Read `source` while a thread calls `write_input` and then closes `sink`."""
    from threading import Thread

    errors: list[Exception] = []

    def run_writer() -> None:
        try:
            with sink:
                write_input()
        except BrokenPipeError:  # the reader closed the pipe, and reports its own error
            pass
        except Exception as error:
            errors.append(error)

    thread = Thread(target=run_writer, daemon=True)
    thread.start()
    try:
        with source:
            yield from read_stream(source)
    finally:
        thread.join(timeout=5)  # it may be blocked on an idle standard input
    if errors:
        raise errors[0]


def _decompress_lzw(chunks: Iterator[bytes]) -> Chunks:
    with require_extra("archives"):
        import ncompress
    read_descriptor, write_descriptor = os.pipe()
    source, sink = os.fdopen(read_descriptor, "rb"), os.fdopen(write_descriptor, "wb")
    with _convert_library_errors(".Z"):
        yield from _read_pipe(
            lambda: ncompress.decompress(_ChunkReader(chunks), sink), sink, source
        )


def _decompress_hatanaka(chunks: Iterator[bytes]) -> Chunks:
    """Pipe `chunks` through crx2rnx. The hatanaka package's API holds the whole file in memory."""
    import subprocess
    from importlib.util import find_spec
    from shutil import which
    from tempfile import TemporaryFile

    package = find_spec("hatanaka")
    bin_directory = Path(package.origin).parent / "bin" if package and package.origin else None
    program = which("crx2rnx", path=bin_directory) or which("crx2rnx") or which("CRX2RNX")
    if program is None:
        raise MissingExtraError.from_dependency("crx2rnx", "archives")
    # -s skips a corrupt epoch and resumes at the next initialization, if the file has one.
    command, pipe = [program, "-", "-s"], subprocess.PIPE
    with (
        TemporaryFile() as error_log,
        subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=error_log) as process,
    ):
        sink, source = process.stdin, process.stdout
        assert sink and source
        yield from _read_pipe(lambda: sink.writelines(chunks), sink, source)
        if process.wait():
            error_log.seek(0)
            cause = " ".join(error_log.read(120).decode("ascii", "replace").split())
            raise DecodeError(f"the Hatanaka data is corrupt or truncated ({cause})")


def is_hidden(path_parts: Iterable[str]) -> bool:
    """Return whether any of `path_parts` is a dotfile or the macOS metadata directory."""
    return any(part.startswith(".") or part == "__MACOSX" for part in path_parts)


@contextmanager
def open_zip(source: Path | IO[bytes]) -> Iterator["ZipFile"]:
    """Open a zip archive. Library errors inside the block become `DecodeError`."""
    from zipfile import ZipFile

    with _convert_library_errors("zip"), ZipFile(source) as archive:
        yield archive


def list_zip_members(archive: "ZipFile") -> list["ZipInfo"]:
    """Return the members of `archive` that are neither directories nor hidden."""
    if len(archive.infolist()) > MAX_ZIP_MEMBERS:
        raise DecodeError(
            f"the zip archive has more than {MAX_ZIP_MEMBERS} members; extract it first"
        )
    files = (member for member in archive.infolist() if not member.is_dir())
    return [member for member in files if not is_hidden(member.filename.split("/"))]


def read_stream(stream: Any) -> Chunks:
    """Yield the bytes of a buffered binary stream as they become available."""
    while chunk := stream.read1(BLOCK_BYTES):
        yield chunk
