import random
from itertools import pairwise
from operator import attrgetter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jamedge import Epoch, InputError, Monitor, NewerVersionError, Position, Signal
from jamedge.bridge.messages import encode
from jamedge.formats import Decoder
from jamedge.formats.bridge.framing import encode_frame
from jamedge.formats.bridge.protocol import EPOCH, HELLO, Bye, Hello
from tests.bridge.support import (
    EMPTY_EPOCH_HEADER,
    GOLDEN_FRAMES,
    GOLDEN_MESSAGES,
    RECEIVER_POSITION,
    encode_messages,
    pack_signal_record,
    parse_message,
    simulate_epochs,
)

EPOCH_FRAME = GOLDEN_FRAMES["epoch"]


def decode_chunks(*chunks):
    decoder = Decoder()
    epochs = [epoch for chunk in chunks for epoch in decoder.feed(chunk)]
    return epochs + decoder.close(), decoder


def test_frames_fed_to_a_monitor_give_the_states_of_pushed_epochs():
    epochs = simulate_epochs()
    expected = Monitor().push_block(epochs)
    monitor, hello = Monitor(), Hello(device="a", receiver="model X")
    actual = monitor.feed(encode_messages(hello, *epochs, Bye())) + monitor.close()
    get_fields = attrgetter("time", "elapsed_s", "state")
    assert list(map(get_fields, actual)) == list(map(get_fields, expected))
    assert len(actual) == len(epochs)
    assert (monitor._decoder.format, monitor._decoder.receiver) == ("bridge", "model X")


def test_host_position_fills_only_the_next_epochs_missing_fix():
    signals = [Signal("G01", "L1", 40.0)]
    host_position = Position(1.0, 2.0, sigma_m=30.0)
    data = encode_messages(
        host_position,
        Epoch(1, signals),
        Epoch(2, signals),
        host_position,
        Epoch(3, signals, position=RECEIVER_POSITION),
    )
    positions = [epoch.position for epoch in decode_chunks(data)[0]]
    assert positions == [host_position, None, RECEIVER_POSITION]


@given(st.lists(st.integers(0, 40_000)), st.sampled_from([b"", b"boot\r\n", bytes(30_000)]))
def test_chunk_boundaries_do_not_change_the_result(split_offsets, noise):
    data = EPOCH_FRAME + noise + EPOCH_FRAME * 3 + EPOCH_FRAME[:20]
    offsets = [0, *sorted(offset % len(data) for offset in split_offsets), len(data)]
    epochs, decoder = decode_chunks(*(data[start:end] for start, end in pairwise(offsets)))
    assert epochs == [GOLDEN_MESSAGES["epoch"]] * 4
    assert decoder.skipped_bytes == len(noise) + 19


def test_epoch_is_returned_at_its_last_byte():
    decoder = Decoder()
    epoch_counts = [len(decoder.feed(bytes([byte]))) for byte in EPOCH_FRAME * 2]
    assert epoch_counts == ([0] * (len(EPOCH_FRAME) - 1) + [1]) * 2


def test_noise_discards_only_the_corrupted_frames():
    rng = random.Random(2)
    chunks, expected = [], []
    for epoch in simulate_epochs() * 5:
        sent = encode(epoch)
        offset, noise = rng.randrange(2, len(sent) - 2), rng.randbytes(rng.randrange(1, 400))
        head, tail = sent[:offset], sent[offset + 1 :]
        flipped = head + bytes([sent[offset] ^ 1 << rng.randrange(8)]) + tail
        received = rng.choice([flipped, head + tail, head + noise + tail, head, tail, sent, sent])
        chunks += [received, rng.choice([b"", noise, b"\xdb", b"\xc0JB"])]
        expected += [parse_message(sent)] * (received == sent)
    assert 50 < len(expected) < 200
    assert decode_chunks(b"".join(chunks))[0] == expected


@pytest.mark.parametrize(
    ("message_type", "payload", "expected_error"),
    [
        (EPOCH, EMPTY_EPOCH_HEADER + pack_signal_record(b"\x01"), "system '.x01' is not a letter"),
        (EPOCH, EMPTY_EPOCH_HEADER + pack_signal_record(mhz=1), "1 MHz is not a GNSS carrier"),
        (
            EPOCH,
            EMPTY_EPOCH_HEADER + pack_signal_record() * 1025,
            "1025 signals; the limit is 1024",
        ),
        (
            EPOCH,
            EMPTY_EPOCH_HEADER + pack_signal_record()[:5],
            "malformed bridge epoch payload of 39 bytes",
        ),
        (EPOCH, EMPTY_EPOCH_HEADER[:-1] + b"\x02", "malformed bridge epoch payload"),
        (HELLO, b"", "malformed bridge hello payload"),
    ],
    ids=["system", "frequency", "signal_count", "truncated_signal", "missing_agc", "empty_hello"],
)
def test_malformed_frame_is_reported_and_skipped(message_type, payload, expected_error):
    with pytest.raises(InputError, match=expected_error):
        decode_chunks(encode_frame(message_type, payload))
    epochs, decoder = decode_chunks(encode_frame(message_type, payload), EPOCH_FRAME)
    assert epochs == [GOLDEN_MESSAGES["epoch"]]
    assert decoder.skipped_bytes > len(payload)


def test_newer_version_raises_an_error_that_names_it():
    with pytest.raises(NewerVersionError, match="version 2 is not 1"):
        decode_chunks(encode_frame(EPOCH, EMPTY_EPOCH_HEADER, version=2))
