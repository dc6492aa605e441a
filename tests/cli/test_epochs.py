import gzip
import json
import socket
import subprocess
import sys

import pytest

from jamedge import Agc, Epoch, Position, Signal
from jamedge.simulate.encode import encode_epochs
from tests.formats.messages import NOON_UNIX_S

SIGNALS = [Signal("G05", "L1", 44.0, phase_locked=True, code="C")]
POSITION = Position(48.1, 11.5, sigma_m=3.0)
EPOCHS = [
    Epoch(NOON_UNIX_S + second, SIGNALS, agc=[Agc("L1", gain_db=40.0)], position=POSITION)
    for second in range(5)
]
UBX = b"".join(encode_epochs(EPOCHS, "ubx"))


def test_compressed_standard_input_gives_one_line_per_epoch_and_skipped_byte_count(cli):
    result = cli("epochs", "-", stdin=gzip.compress(b"\xff" * 7 + UBX))
    lines = [json.loads(line) for line in result.stdout.splitlines()]
    assert (result.returncode, len(lines)) == (0, 5)
    assert lines[4] == {
        "time": "2025-06-01T12:00:04.000Z",
        "clock_s": 43_204,
        "has_sky": True,
        "signals": [{"sv": "G05", "band": "L1", "cn0_dbhz": 44, "phase_locked": True, "code": "C"}],
        "agc": [{"band": "L1", "gain_db": 40, "count": None, "jam_flag": None}],
        "position": {"lat": 48.1, "lon": 11.5, "sigma_m": 3, "speed_mps": None},
    }
    assert "skipped 7 " in result.stderr


def test_multiple_stations_add_station_field(cli, tmp_path):
    (tmp_path / "roof.ubx").write_bytes(UBX)
    (tmp_path / "mast.obs").write_bytes(b"".join(encode_epochs(EPOCHS, "rinex")))
    names = [json.loads(line)["station"] for line in cli("epochs", tmp_path).stdout.splitlines()]
    assert sorted(names) == ["mast"] * 5 + ["roof"] * 5


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "empty"),
        (
            b"".join(encode_epochs([Epoch(NOON_UNIX_S + second) for second in range(9)], "nmea")),
            "no C/N0",
        ),
    ],
    ids=["empty", "no-gsv"],
)
def test_input_without_cn0_prints_one_error_line_and_no_output(cli, content, cause):
    result = cli("epochs", "-", stdin=content)
    assert (result.returncode, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert cause in result.stderr


def start_epochs_command(source):
    command = [sys.executable, "-m", "jamedge", "epochs", source]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def test_epochs_from_open_pipe_are_printed_immediately():
    with start_epochs_command("-") as process:
        process.stdin.write(UBX)
        process.stdin.flush()
        clock_times_s = [json.loads(process.stdout.readline())["clock_s"] for _ in EPOCHS]
    assert clock_times_s == list(range(43_200, 43_205))


def test_epochs_from_tcp_source_are_printed_immediately():
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        with start_epochs_command(f"tcp://127.0.0.1:{server.getsockname()[1]}") as process:
            try:
                with server.accept()[0] as connection:
                    connection.sendall(UBX)
                    last_epoch = [json.loads(process.stdout.readline()) for _ in EPOCHS][-1]
            finally:
                process.kill()
    assert last_epoch["time"] == "2025-06-01T12:00:04.000Z"
