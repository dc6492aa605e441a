import pytest
from hypothesis import given
from hypothesis import strategies as st

from jamedge.bridge.host import Host
from jamedge.bridge.session import Session
from jamedge.formats.bridge import Bye, FrameReader, Hello
from jamedge.formats.bridge.framing import encode_frame
from jamedge.formats.bridge.protocol import CLOSED, EPOCH, HOST_POSITION, MAX_REPLY_BYTES, TICK
from tests.bridge.support import (
    SHARING_HELLO,
    TOKEN,
    decode_errors,
    decode_verdicts,
    encode_messages,
    run_session,
    simulate_epochs,
)

EPOCHS = simulate_epochs()
EPOCH_HEADERS = st.binary(min_size=33, max_size=33).map(lambda fields: fields + b"\0")  # no AGC
CLIENT_FRAMES = st.one_of(
    st.builds(encode_frame, st.integers(0, 6), st.binary(max_size=60)),
    st.builds(encode_frame, st.just(EPOCH), EPOCH_HEADERS),
    st.builds(encode_frame, st.just(HOST_POSITION), st.binary(min_size=16, max_size=16)),
    st.builds(encode_frame, st.just(TICK), st.binary(min_size=4, max_size=4)),
    st.sampled_from(
        [encode_messages(*messages) for messages in (EPOCHS[:12], EPOCHS[38:44], [SHARING_HELLO])]
    ),
)


@pytest.mark.parametrize(
    ("first_message", "expected_error"),
    [(EPOCHS[0], "needs a hello with its token"), (Hello(token="guess"), "the token is wrong")],
)
def test_first_message_without_the_token_rejects_the_session(host, first_message, expected_error):
    replies = run_session(host, first_message, Hello(token=TOKEN), *EPOCHS, token=TOKEN)
    assert [expected_error in error for error in decode_errors(replies)] == [True]
    assert not decode_verdicts(replies)


def test_invalid_frames_get_errors_and_later_frames_are_processed(host):
    invalid_frames = encode_frame(TICK, b"?") + encode_frame(TICK, bytes(4), version=9)
    invalid_frames += encode_messages(Hello(device="x" * 129))
    replies = Session(host).feed(invalid_frames + encode_messages(*EPOCHS[:3]))
    assert decode_errors(replies) == [
        "malformed bridge tick payload of 1 bytes",
        "bridge protocol version 9 is not 1; update the older side",
        "a device or receiver name is over 128 bytes",
    ]
    assert len(decode_verdicts(replies)) == 3


@given(st.lists(CLIENT_FRAMES, max_size=12))
def test_arbitrary_frames_get_well_formed_replies(tmp_path_factory, frames):
    session = Session(Host(tmp_path_factory.getbasetemp()))
    reader = FrameReader()
    replies = reader.feed(session.feed(b"".join(frames) + encode_messages(Bye())))
    assert replies[-1].message_type == CLOSED
    assert max(len(reply.payload) for reply in replies) <= MAX_REPLY_BYTES
    assert reader.skipped_bytes == 0
