"""The CPU use of an idle `jamedge run` (Linux only), and the scaling of the spool."""

import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from numpy.typing import NDArray

import jamedge
from benchmarks.data import get_recordings_directory
from benchmarks.speed.row import Row
from jamedge.core.report import Report
from jamedge.report import packet
from jamedge.report.spool import Spool

_WARM_UP_S, _MEASUREMENT_S = 3, 10
_KEY = bytes(16)


def measure_device() -> Iterator[Row]:
    yield from _measure_idle_service()
    verdicts = jamedge.detect(get_recordings_directory() / "jammed/ultrahack/static.obs")
    recorded = [report for verdict in verdicts for report in verdict.reports]
    reports = [recorded[index % len(recorded)]._replace(sequence=index) for index in range(30_000)]
    short_s, long_s = _measure_spool_s(reports[:3000]), _measure_spool_s(reports)
    yield Row(
        label="spooling and packing 30,000 reports",
        value=long_s,
        peer_name="3,000",
        peer_value=short_s,
        unit="s",
    )


def _measure_idle_service() -> Iterator[Row]:
    with ExitStack() as stack:
        idle_server = stack.enter_context(socket.create_server(("127.0.0.1", 0)))
        refusing_socket = stack.enter_context(socket.socket())
        refusing_socket.bind(("127.0.0.1", 0))
        idle_address, refusing_address = (
            f"127.0.0.1:{bound.getsockname()[1]}" for bound in (idle_server, refusing_socket)
        )
        hub_table = f'[hub]\nurl = "http://{refusing_address}"\ndevice_id = 1\nkey = "{_KEY.hex()}"'
        cases = {
            "an idle receiver": f'source = "tcp://{idle_address}"',
            "receiver and hub unreachable": f'source = "tcp://{refusing_address}"\n{hub_table}',
        }
        pids = [stack.enter_context(_start_service(settings)) for settings in cases.values()]
        time.sleep(_WARM_UP_S)
        initial_counters = list(map(_read_scheduler_counters, pids))
        time.sleep(_MEASUREMENT_S)
        rates = [
            (_read_scheduler_counters(pid) - initial) / _MEASUREMENT_S
            for pid, initial in zip(pids, initial_counters, strict=True)
        ]
    for name, (cpu_ns, _, wake_up_rate) in zip(cases, rates, strict=True):
        label = f"`jamedge run`, {name} ({wake_up_rate:.1f} wake-ups a second)"
        yield Row(label=label, value=cpu_ns / 1e6, unit="ms of CPU a second")


@contextmanager
def _start_service(settings: str) -> Iterator[int]:
    """Run `jamedge run` with the TOML text `settings`, and yield its process id."""
    with TemporaryDirectory() as directory:
        (path := Path(directory, "device.toml")).write_text(settings)
        command = [sys.executable, "-m", "jamedge", "run", str(path), "--state-dir", directory]
        with subprocess.Popen(command, stderr=subprocess.PIPE) as process:
            try:
                yield process.pid
                assert process.poll() is None, process.communicate()[1]
            finally:
                process.kill()


def _read_scheduler_counters(pid: int) -> NDArray[np.float64]:
    """Return CPU nanoseconds, run queue nanoseconds and time slices, summed over all threads."""
    paths = Path(f"/proc/{pid}/task").glob("*/schedstat")
    return sum(map(np.loadtxt, paths), np.zeros(3))


def _measure_spool_s(reports: list[Report]) -> float:
    with TemporaryDirectory() as directory, Spool(directory) as spool:
        start_s = time.process_time()
        for report in reports:
            spool.add([report])
        while batch := spool.peek(2048):
            packet.encode(batch, 17, _KEY)
            spool.remove(batch)
        return time.process_time() - start_s
