from jamedge.core.epoch import MAX_SIGNALS
from jamedge.formats.bridge.framing import MAX_FRAME_BYTES, FrameReader, encode_frame
from jamedge.formats.bridge.protocol import AGC_RECORD, EPOCH, EPOCH_HEADER


def test_input_without_a_delimiter_is_not_buffered_beyond_the_limit():
    reader = FrameReader()
    for _ in range(100):
        reader.feed(bytes(10_000))
    assert reader.skipped_bytes >= 1_000_000 - MAX_FRAME_BYTES - 1


def test_largest_fully_escaped_epoch_fits_in_a_frame():
    payload = b"\xc0" * (EPOCH_HEADER.size + 255 * AGC_RECORD.size + 9 * MAX_SIGNALS)
    assert FrameReader().feed(encode_frame(EPOCH, payload))[0].payload == payload
