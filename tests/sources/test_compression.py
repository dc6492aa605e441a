import bz2
import gzip
import importlib.util
import io
import lzma
import random
import threading
import tracemalloc
import zipfile

import pytest

from jamedge.core.errors import DecodeError, MissingExtraError
from jamedge.simulate.encode import encode_epochs
from jamedge.simulate.scene import simulate_receiver
from jamedge.sources.files import InputFile, list_input_files
from jamedge.sources.stations import group_stations

RINEX = b"".join(encode_epochs(simulate_receiver([0] * 200), "rinex"))
RINEX_BODY = RINEX[RINEX.index(b">") :]


def compress_zip(data, *member_names):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in member_names or ["a.obs"]:
            archive.writestr(name, data)
    return buffer.getvalue()


def compress_lzw(data):
    import ncompress

    return ncompress.compress(data)


def compress_hatanaka(data):
    import hatanaka

    return hatanaka.rnx2crx(data)


COMPRESSORS = {
    "gz": gzip.compress,
    "bz2": bz2.compress,
    "xz": lambda data: lzma.compress(data, preset=1),
    "zip": compress_zip,
    "Z": compress_lzw,
    "crx": compress_hatanaka,
    "crx.Z": lambda data: compress_lzw(compress_hatanaka(data)),
    "crx.gz.zip": lambda data: compress_zip(gzip.compress(compress_hatanaka(data))),
}


def write_input_file(directory, data):
    path = directory / "no-extension"
    path.write_bytes(data)
    return InputFile(path=path)


@pytest.mark.parametrize("format", COMPRESSORS)
def test_file_without_extension_is_decompressed_by_content(tmp_path, format):
    file = write_input_file(tmp_path, COMPRESSORS[format](RINEX))
    assert b"".join(file.read_chunks()).split() == RINEX.split()


@pytest.mark.parametrize("format", ["gz", "xz", "crx"])
def test_truncated_file_yields_its_start_and_then_raises(tmp_path, format):
    compressed, chunks = COMPRESSORS[format](RINEX), []
    with pytest.raises(DecodeError, match="truncated"):
        for chunk in write_input_file(tmp_path, compressed[: len(compressed) // 2]).read_chunks():
            chunks.append(chunk)
    assert b"".join(chunks).split()[:4000] == RINEX.split()[:4000]


@pytest.mark.parametrize("format", COMPRESSORS)
def test_corrupt_file_raises_only_decode_error(tmp_path, format):
    compressed, rng, one_line_error_count = COMPRESSORS[format](RINEX), random.Random(format), 0
    for _ in range(8):
        offset = rng.randrange(50, len(compressed) - 50)
        corrupt = compressed[:offset] + rng.randbytes(40) + compressed[offset + 90 :]
        try:
            list(write_input_file(tmp_path, corrupt).read_chunks())
        except DecodeError as error:
            one_line_error_count += "\n" not in str(error)
    assert one_line_error_count


@pytest.mark.parametrize("format", ["gz", "zip", "Z", "crx"])
def test_large_file_is_read_in_bounded_memory(tmp_path, format):
    file = write_input_file(tmp_path, COMPRESSORS[format](RINEX + RINEX_BODY * 60))
    tracemalloc.start()
    size_bytes = sum(map(len, file.read_chunks()))
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 3e6 < size_bytes / 2


@pytest.mark.parametrize("format", ["Z", "crx.Z"])
def test_closing_reader_early_leaves_no_thread(tmp_path, format):
    initial_threads = set(threading.enumerate())
    chunks = write_input_file(tmp_path, COMPRESSORS[format](RINEX + RINEX_BODY * 20)).read_chunks()
    next(chunks)
    chunks.close()
    assert set(threading.enumerate()) <= initial_threads


def test_four_compression_layers_are_rejected(tmp_path):
    data = RINEX
    for _ in range(4):
        data = gzip.compress(data)
    with pytest.raises(DecodeError, match="more than 3 layers"):
        list(write_input_file(tmp_path, data).read_chunks())


def test_zip_members_exclude_macos_metadata(tmp_path):
    archive = compress_zip(b"x", "a.obs", "__MACOSX/._a.obs", "day/b.obs")
    files = list_input_files(write_input_file(tmp_path, archive).path)
    assert [file.member for file in files] == ["a.obs", "day/b.obs"]


def test_hatanaka_without_crx2rnx_raises_missing_extra_error(tmp_path, monkeypatch):
    (station,) = group_stations([write_input_file(tmp_path, compress_hatanaka(RINEX)).path])
    monkeypatch.setattr(importlib.util, "find_spec", lambda name: None)
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(MissingExtraError, match=r"no-extension: crx2rnx .*'\.\[archives\]'"):
        next(station.read_blocks())
