import os
import pty
import termios
import time
import tty

from jamedge.bridge.messages import encode
from jamedge.formats.bridge import Bye, Hello
from jamedge.formats.bridge.protocol import CLOSED, VERDICT
from tests.bridge.support import (
    BridgeProcess,
    compute_states_in_process,
    decode_states,
    encode_messages,
    read_until,
    simulate_epochs,
)
from tests.services import wait_until


def open_pty(device_path):
    """Link `device_path` to a new pseudo-terminal. Return the client and host descriptors."""
    client_pty, host_pty = pty.openpty()
    tty.setraw(host_pty)
    device_path.unlink(missing_ok=True)
    device_path.symlink_to(os.ttyname(host_pty))
    return client_pty, host_pty


def test_session_continues_after_noise_and_a_disconnected_port(tmp_path):
    epochs, device_path = simulate_epochs(), tmp_path / "ttyUSB0"
    client_pty, host_pty = open_pty(device_path)

    def exchange_bytes(data, reply_type=VERDICT):
        os.write(client_pty, data)
        return read_until(lambda: os.read(client_pty, 4096), reply_type)

    with BridgeProcess(tmp_path, "--serial", device_path) as bridge:
        replies = [exchange_bytes(b"boot ROM\r\n\xdb" + encode(epoch)) for epoch in epochs[:50]]
        os.close(client_pty)
        os.close(host_pty)
        client_pty, host_pty = open_pty(device_path)
        wait_until(lambda: f"reopened {device_path}" in bridge.log_path.read_text())
        corrupt_frame = bytearray(encode(epochs[50]))
        corrupt_frame[60] ^= 4
        replies.append(exchange_bytes(corrupt_frame + encode_messages(*epochs[51:53])))
        replies.append(exchange_bytes(encode_messages(*epochs[53:60], Bye()), CLOSED))
    states = decode_states(b"".join(replies))
    assert states == compute_states_in_process(tmp_path, *epochs[:50], *epochs[51:60])
    assert len(states) == 60


def test_client_that_never_reads_is_still_served(tmp_path):
    client_pty, host_pty = open_pty(tmp_path / "ttyACM0")
    termios.tcflow(host_pty, termios.TCOOFF)
    with BridgeProcess(tmp_path, "--serial", tmp_path / "ttyACM0"):
        os.write(client_pty, encode_messages(Hello(device="write-only", stationary=True)))
        time.sleep(0.2)  # so that the write of the welcome blocks before the epochs arrive
        os.write(client_pty, encode_messages(*simulate_epochs()[:5], Bye()))
        wait_until(lambda: list(tmp_path.glob("bridge/baseline-*")), 30)
