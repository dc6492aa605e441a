import random
import subprocess
import sys
import tracemalloc

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jamedge.core.errors import DecodeError
from jamedge.formats import Decoder, has_frame
from jamedge.sources.files import InputFile
from tests.formats.messages import build_nmea, build_rawx, decode_stream
from tests.fuzz import seeds
from tests.fuzz.targets import assert_epoch_invariants

FORMATS = ["rinex", "nmea", "ubx", "gnsslogger", "rtcm3", "sbf", "gpsd", "bridge"]


def generate_stream(name):
    return seeds.generate_seeds(name)[0][:-2]


@pytest.mark.parametrize("name", FORMATS)
def test_format_is_detected_when_fed_byte_by_byte(name):
    stream = generate_stream(name)
    whole, _ = decode_stream(stream)
    bytewise, decoder = decode_stream(stream, range(len(stream)))
    assert (decoder.format, decoder.skipped_bytes, len(whole)) == (name, 0, 4)
    assert bytewise == whole


@pytest.mark.parametrize("name", FORMATS)
@given(st.data())
def test_corrupt_input_decodes_independently_of_chunk_boundaries(name, data):
    stream = bytearray(generate_stream(name))
    offsets = st.integers(0, len(stream))
    for offset, noise in data.draw(st.lists(st.tuples(offsets, st.binary(max_size=9)), max_size=3)):
        stream[offset : offset + 2] = noise
    whole, first = decode_stream(bytes(stream))
    chunked, second = decode_stream(bytes(stream), sorted(data.draw(st.lists(offsets, max_size=8))))
    assert (whole, first.skipped_bytes) == (chunked, second.skipped_bytes)


def test_recordings_decode_independently_of_chunk_boundaries(data):
    rng, epoch_count = random.Random(1), 0
    for path in sorted((data / "formats").glob("*/*")):
        stream = b"".join(InputFile(path).read_chunks())[:60_000]
        whole, first = decode_stream(stream)
        chunked, second = decode_stream(stream, sorted(rng.choices(range(len(stream)), k=60)))
        assert (whole, first.skipped_bytes) == (chunked, second.skipped_bytes), path.name
        for epoch in whole:
            assert_epoch_invariants(epoch)
        epoch_count += len(whole)
    assert epoch_count > 1500


@pytest.mark.parametrize("name", FORMATS)
def test_epoch_is_emitted_before_the_next_one_starts(name):
    assert len(Decoder().feed(generate_stream(name))) == 4


def test_flush_returns_pending_epoch_once():
    decoder = Decoder()
    assert decoder.feed(build_rawx(0, [(0, 5, 0, 40)])) == []
    assert len(decoder.flush()) == 1
    assert decoder.flush() == decoder.close() == []


def test_flush_does_not_return_incomplete_gsv_group():
    decoder = Decoder()
    decoder.feed(build_nmea("GPGSV,2,1,05,01,,,40,02,,,41,03,,,42,04,,,43"))
    assert decoder.flush() == []
    decoder.feed(build_nmea("GPGSV,2,2,05,05,,,44"))
    assert len(decoder.flush()[0].signals) == 5


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        (b"", "empty"),
        (b"time,lat,lon\n1,2,3\n" * 99, "not a receiver recording"),
        (random.Random(2).randbytes(99_999), "not a receiver recording"),
        (build_nmea("GPGGA,120000,,,,,0,,,,,,,,"), "no C/N0: this NMEA has no GSV"),
        (build_rawx(0, []), "no C/N0: the RAWX messages list no tracked signal"),
        (
            b"     3.04           N: GNSS NAV DATA    M".ljust(60) + b"RINEX VERSION / TYPE\n",
            "navigation",
        ),
    ],
    ids=range(6),
)
def test_unusable_input_raises_decode_error_with_cause(stream, cause):
    decoder = Decoder()
    decoder.feed(stream)
    with pytest.raises(DecodeError, match=cause):
        decoder.close()


def test_hatanaka_stream_raises_decode_error():
    with pytest.raises(DecodeError, match="Hatanaka-compressed"):
        Decoder().feed(b"3.0                 COMPACT RINEX FORMAT".ljust(60) + b"CRINEX VERS")


@pytest.mark.parametrize("name", FORMATS)
@pytest.mark.parametrize("filler", [b"7", b"\0"])
def test_unterminated_line_is_skipped_in_bounded_memory(name, filler):
    decoder, chunk = Decoder(), filler * 100_000
    decoder.feed(generate_stream(name))
    tracemalloc.start()
    for _ in range(30):
        decoder.feed(chunk)
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak_bytes < 1_000_000
    assert decoder.skipped_bytes > 2_900_000


@pytest.mark.parametrize("name", FORMATS)
def test_blank_lines_are_consumed_in_bounded_memory(name):
    stream, decoder = generate_stream(name), Decoder()
    decoder.feed(stream[: stream.find(b"G05")])  # in RINEX, this leaves an epoch incomplete
    tracemalloc.start()
    for _ in range(30):
        decoder.feed(b"\r\n" * 10_000)
    retained_bytes = tracemalloc.get_traced_memory()[0]
    tracemalloc.stop()
    assert retained_bytes < 200_000


def test_has_frame_is_true_only_at_correct_baud_rate():
    assert has_frame(b"\xfe\x80" + generate_stream("nmea")[30:200])
    assert not has_frame(bytes(byte ^ 0x55 for byte in generate_stream("nmea")))


# The modules and packages of `jamedge.formats` that are not specific to a format.
COMMON_MODULES = {
    "decoder",
    "gnss_time",
    "line_buffer",
    "phase_gate",
    "signal_ids",
    "stream",
    "text_field",
}
FORMAT_MODULES = {
    "rinex": {"rinex", "rinex.header", "rinex.reader", "rinex.records"},
    "nmea": {"nmea", "nmea.gsv", "nmea.protocol"},
    "ubx": {"ubx", "ubx.protocol", "ubx.rf", "ubx.signals"},
    "gnsslogger": {"gnsslogger"},
    "rtcm3": {"rtcm3"},
    "sbf": {"sbf"},
    # gpsd numbers satellites as NMEA or UBX does. It needs those tables, but neither parser.
    "gpsd": {"gpsd", "nmea", "nmea.gsv", "ubx", "ubx.signals"},
    "bridge": {"bridge", "bridge.framing", "bridge.parser", "bridge.protocol", "bridge.reader"},
}


@pytest.mark.parametrize("name", FORMATS)
def test_only_the_format_that_is_seen_is_imported(name):
    script = (
        "import sys; from jamedge.formats import Decoder; decoder = Decoder();"
        "decoder.feed(sys.stdin.buffer.read()); decoder.close(); print(*sys.modules)"
    )
    stream = generate_stream(name)
    result = subprocess.run([sys.executable, "-c", script], input=stream, capture_output=True)
    assert result.returncode == 0, result.stderr
    imported = {
        module.removeprefix("jamedge.formats.")
        for module in result.stdout.decode().split()
        if module.startswith("jamedge.formats.")
    }
    format_modules = {module for module in imported if module.split(".")[0] not in COMMON_MODULES}
    assert format_modules == FORMAT_MODULES[name]


@pytest.mark.parametrize("name", ["rinex", "gnsslogger"])
def test_cr_line_endings_raise_decode_error_with_cause(name):
    decoder = Decoder()
    decoder.feed(generate_stream(name).replace(b"\n", b"\r") * 9)
    with pytest.raises(DecodeError, match="CR alone"):
        decoder.close()
