"""Minimised regression cases from the fuzzer and other malformed input."""

import pytest

from jamedge.formats.bridge import protocol
from jamedge.formats.bridge.framing import encode_frame
from tests.formats.messages import decode_stream


@pytest.mark.parametrize("time_us", [2**62, -(2**62)])
def test_out_of_range_bridge_time_becomes_none(time_us):
    payload = protocol.EPOCH_HEADER.pack(protocol.TIME_UTC, time_us, 0, b"", 0)
    assert [epoch.time for epoch in decode_stream(encode_frame(protocol.EPOCH, payload))[0]] == [
        None
    ]


@pytest.mark.timeout(60)  # a backtracking pattern takes minutes on this input
def test_phone_name_of_many_spaces_does_not_hang():
    comments = (b"# Manufacturer: " + b" " * 4000 + b"\n") * 50
    assert decode_stream(b"# Raw,\n" + comments)[1].receiver is None


def test_format_of_row_with_long_number_is_independent_of_chunk_boundaries():
    stream = b"Raw," + b"8" * 100 + b",1,"
    assert decode_stream(stream)[1].format == decode_stream(stream, range(len(stream)))[1].format
