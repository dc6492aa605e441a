import pytest

from jamedge.bridge.session import Session
from jamedge.formats.bridge import Bye, Hello
from tests.bridge.support import (
    PRIVATE_HELLO,
    decode_errors,
    decode_states,
    decode_verdicts,
    encode_messages,
    run_session,
    simulate_epochs,
)

EPOCHS = simulate_epochs()


def test_named_client_that_reconnects_under_jamming_gets_the_same_states(host):
    expected = decode_states(run_session(host, *EPOCHS))
    assert len(expected) == len(EPOCHS)
    replies = run_session(host, PRIVATE_HELLO, *EPOCHS[:50])
    replies += run_session(host, PRIVATE_HELLO, *EPOCHS[50:], Bye())
    assert decode_states(replies) == expected
    # An unnamed client has no earlier baseline.
    assert decode_states(run_session(host, *EPOCHS[50:])) != expected[50:]


@pytest.mark.parametrize(
    "reset_messages", [[Bye(), PRIVATE_HELLO], [Hello(device="me", receiver="another model")]]
)
def test_bye_or_receiver_change_starts_a_new_monitor(host, reset_messages):
    replies = run_session(host, PRIVATE_HELLO, *EPOCHS[:30], *reset_messages, EPOCHS[30])
    assert decode_verdicts(replies)[-1].elapsed_s == 0


def test_newest_session_takes_over_a_device_name(host):
    old_session, new_session = Session(host), Session(host)
    old_session.feed(encode_messages(PRIVATE_HELLO, *EPOCHS[:20]))
    new_session.feed(encode_messages(PRIVATE_HELLO))
    (error,) = decode_errors(old_session.feed(encode_messages(*EPOCHS[20:])))
    assert error.startswith("another client connected as 'me'")
    assert old_session.is_rejected
    old_session.disconnect()
    assert decode_verdicts(new_session.feed(encode_messages(EPOCHS[20])))[0].elapsed_s == 20


def test_oldest_disconnected_client_is_evicted_over_the_limit(host, monkeypatch):
    monkeypatch.setattr("jamedge.bridge.host.MAX_DISCONNECTED_CLIENTS", 2)
    for device in "abcd":
        run_session(host, Hello(device=device), EPOCHS[0])
    elapsed_s = [
        decode_verdicts(run_session(host, Hello(device=device), EPOCHS[1]))[0].elapsed_s
        for device in "ca"
    ]
    assert elapsed_s == [1, 0]
