import time
from contextlib import closing

import pytest

from jamedge.core.errors import InputError
from jamedge.core.urls import redact_credentials
from jamedge.sources import live
from jamedge.sources.live import is_live, open_live
from tests.services import find_free_port
from tests.sources.receivers import read_until, serve_tcp

pytestmark = pytest.mark.usefixtures("short_retry_delays")


def test_ports_and_urls_are_live_and_files_are_not(port, tmp_path):
    names = "/dev/ttyACM7", "COM3", "TCP://h:1", "gpsd://", "/dev/serial/by-id/x", str(port.path)
    assert all(map(is_live, names))
    files = "-", "/dev/stdin", "/dev/null", "COM3_190428.obs", "tcp", str(tmp_path)
    assert not any(map(is_live, files))
    assert redact_credentials("ntrip://me:p@/ss@host:2101/MOUNT") == "ntrip://host:2101/MOUNT"


@pytest.mark.parametrize(
    ("source", "cause"),
    [
        ("serial://{tmp}/absent", "no such port"),
        ("serial:///dev/null", "not a serial port"),
        ("serial://{tmp}/absent?speed=9600", "baud=9600"),
        ("tcp://127.0.0.1", "host and a port"),
        ("tcp://127.0.0.1:99999", "out of range"),
        ("tcp://127.0.0.1:{port}", "refused"),
        ("gpsd://127.0.0.1:{port}", "refused"),
        ("ntrip://me:secret@127.0.0.1:{port}", "mount point"),
    ],
)
def test_failed_first_connection_raises_with_cause_and_no_password(source, cause, tmp_path):
    with pytest.raises(InputError, match=cause) as error_info:
        next(open_live(source.format(tmp=tmp_path, port=find_free_port())))
    assert "secret" not in str(error_info.value)


def test_closed_tcp_connection_is_reopened_and_idle_one_yields_empty_chunks():
    def send_and_wait(connection):
        connection.sendall(b"two")
        connection.recv(1)

    with (
        serve_tcp(lambda connection: connection.sendall(b"one"), send_and_wait) as port_number,
        closing(open_live(f"tcp://127.0.0.1:{port_number}")) as chunks,
    ):
        assert read_until(chunks, lambda data: b"two" in data) == b"onetwo"
        start_s = time.monotonic()
        assert next(chunks) == b""
        assert time.monotonic() - start_s >= 1


def test_retry_delay_doubles_up_to_its_limit_and_data_resets_it(monkeypatch):
    delays_s = []
    monkeypatch.setattr(live, "_MAX_RETRY_DELAY_S", 0.1)
    monkeypatch.setattr(
        live, "_sleep_with_empty_chunks", lambda delay_s: delays_s.append(delay_s) or [b""]
    )
    handlers = [lambda connection: None] * 5 + [lambda connection: connection.sendall(b"data")]
    with (
        serve_tcp(*handlers) as port_number,
        closing(open_live(f"tcp://127.0.0.1:{port_number}")) as chunks,
    ):
        read_until(chunks, lambda _: len(delays_s) == 6)
    assert delays_s == [0.02, 0.04, 0.08, 0.1, 0.1, 0.02]
