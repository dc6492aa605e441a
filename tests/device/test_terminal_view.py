import os
import re
import signal
import subprocess
import time

from tests.device.device_process import JAMEDGE_COMMAND, serve_recordings
from tests.services import wait_until
from tests.sources.receivers import START_S, PseudoTerminal, simulate_recording


def test_terminal_shows_live_view(tmp_path):
    screen, environment = bytearray(), os.environ | {"TERM": "xterm"}
    with (
        serve_recordings(simulate_recording(40, 20)) as tcp_port,
        PseudoTerminal(tmp_path / "screen") as terminal,
    ):
        arguments = "run", f"tcp://127.0.0.1:{tcp_port}", "--state-dir", tmp_path
        with subprocess.Popen(
            [*JAMEDGE_COMMAND, *arguments], stderr=terminal.slave, env=environment
        ) as process:
            try:
                wait_until(lambda: screen.extend(terminal.read()) or b"JAMMED" in screen)
            finally:
                process.send_signal(signal.SIGINT)
    assert process.returncode == 0
    text = re.sub(r"\x1b\[\d*[mFJ]", "", screen.decode())
    assert re.search(r"\n\?+_+[~#]+\n.*L1 down \d+ dB.*\nreceiver .*C/N0.*\nreports +\d+", text)
    assert time.strftime("%Y-%m-%d", time.gmtime(START_S)) in text
