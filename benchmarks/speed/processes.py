"""The time and memory of complete processes: a file scan, start-up and a week of live input."""

import re
import subprocess
import sys
import time
import warnings
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import NamedTuple

import georinex
import numpy as np
from jamedge_export.datasets.recordings import read_epochs

from benchmarks.data import get_recordings_directory
from benchmarks.speed.recordings import encode_in_format, read_decompressed, simulate_bursts
from benchmarks.speed.row import Row
from jamedge.detector.model import DEFAULT_MODEL_DIRECTORY, ONNX_FILE
from jamedge.device.benchmark import measure_footprint, simulate_chunks

GRAS_RECORDING = "clean/gras-netr9/GRAS00FRA_R_20223151700_15M_01S_MO.crx.gz"
CLI_SCRIPT = "import sys; from jamedge.cli import main; assert main(sys.argv[1:]) == 0"

_PEER_PYTHON = f"{sys.prefix}/peer/bin/python"  # created by `make bench`
_PRINT_PEAK_MEMORY = """
print(next(line for line in open('/proc/self/status') if 'VmHWM' in line).split()[1])"""
_GEOVEIL_SCRIPT = """
import sys, geoveil_cn0
geoveil_cn0.CN0Analyzer(geoveil_cn0.AnalysisConfig()).analyze_file(sys.argv[1])"""
_ONNX_SESSION_SCRIPT = """
import sys, numpy, onnxruntime
session = onnxruntime.InferenceSession(sys.argv[1])
session.run(None, {"features": numpy.zeros((1, 10, 9), "f4")})"""
_REPLAY_SCRIPT = """
import sys, jamedge
monitor = jamedge.Monitor(backend=sys.argv[2])
for _ in range(int(sys.argv[3])):
    with open(sys.argv[1], "rb") as port:
        while data := port.read(2048):
            monitor.feed(data)"""


class ProcessCost(NamedTuple):
    duration_s: float
    peak_memory_mb: float


def measure_script(
    script: str, *arguments: object, round_count: int = 5, python: str = sys.executable
) -> ProcessCost:
    """Run `script` in a new process `round_count` times, and return the medians."""
    command = [python, "-c", script + _PRINT_PEAK_MEMORY, *map(str, arguments)]
    durations_s, peaks_mb = [], []
    for _ in range(round_count):
        start_s = time.perf_counter()
        output = subprocess.run(command, capture_output=True, check=True).stdout
        durations_s.append(time.perf_counter() - start_s)
        peaks_mb.append(int(output.split()[-1]) / 1024)
    return ProcessCost(median(durations_s), median(peaks_mb))


def measure_files_and_start_up() -> Iterator[Row]:
    yield from _measure_file_scan(get_recordings_directory())
    yield _measure_decoding(get_recordings_directory())
    yield _measure_start_up()


def _write_hour_of_rinex(data_directory: Path, path: Path) -> None:
    """Write the 15-minute GRAS recording four times, with the minutes shifted."""
    content = read_decompressed(data_directory / GRAS_RECORDING)
    header, body = re.split(rb"(?<=END OF HEADER)[ \r]*\n", content)
    minute_pattern = re.compile(rb"(?m)^(> \d{4} .. .. .. )(..)")

    def shift_minutes(offset: int) -> bytes:
        return minute_pattern.sub(
            lambda match: b"%s%02d" % (match[1], int(match[2]) + offset), body
        )

    path.write_bytes(b"".join([header, b"\n", *map(shift_minutes, range(0, 60, 15))]))


def _measure_file_scan(data_directory: Path) -> Iterator[Row]:
    with TemporaryDirectory() as directory:
        _write_hour_of_rinex(data_directory, path := Path(directory, "hour.rnx"))
        detect_cost = measure_script(CLI_SCRIPT, "detect", path)
        peer_cost = measure_script(_GEOVEIL_SCRIPT, path, python=_PEER_PYTHON)
        report_cost = measure_script(CLI_SCRIPT, "report", path)
    peer_s, peer_mb = peer_cost
    comparisons = (
        ("`jamedge detect`, an hour of RINEX", detect_cost.duration_s, peer_s, "s", True),
        ("its memory", detect_cost.peak_memory_mb, peer_mb, "MB", True),
        ("`jamedge report`, the same hour", report_cost.duration_s, peer_s, "s", False),
    )
    for label, value, peer_value, unit, is_plotted in comparisons:
        yield Row(
            label=label,
            value=value,
            peer_name="geoveil-cn0",
            peer_value=peer_value,
            unit=unit,
            is_plotted=is_plotted,
        )


def _measure_decoding(data_directory: Path) -> Row:
    path, timestamps_s = data_directory / "jammed/ultrahack/static.obs", [time.perf_counter()]
    for _ in range(9):
        read_epochs(path)
        timestamps_s.append(time.perf_counter())
    with warnings.catch_warnings(action="ignore"):
        georinex.load(path)
    peer_s = time.perf_counter() - timestamps_s[-1]
    return Row(
        label="decoding `static.obs`",
        value=1e3 * median(np.diff(timestamps_s)),
        peer_name="georinex",
        peer_value=1e3 * peer_s,
        unit="ms",
        is_plotted=True,
    )


def _measure_start_up() -> Row:
    chunks, start_up_times_s, import_times_s = simulate_chunks(1, is_jammed=False)[:3], [], []
    for _ in range(15):
        start_up_times_s.append(measure_footprint(chunks, None, "onnx").start_up_s)
        import_times_s.append(measure_script("import onnxruntime", round_count=1).duration_s)
    return Row(
        label="start to first verdict",
        value=median(start_up_times_s),
        peer_name="`import onnxruntime`",
        peer_value=median(import_times_s),
        unit="s",
    )


def measure_memory() -> Iterator[Row]:
    """Replay six hours once and 28 times. Nothing is timed, so the backends run concurrently."""
    library_costs = {
        "onnx": measure_script(_ONNX_SESSION_SCRIPT, DEFAULT_MODEL_DIRECTORY / ONNX_FILE),
        "numpy": measure_script("import numpy"),
    }
    with TemporaryDirectory() as directory, ThreadPoolExecutor() as executor:
        path = Path(directory, "live")
        path.write_bytes(b"".join(encode_in_format(simulate_bursts(6 * 3600), "ubx")))

        def measure_backend(backend: str) -> list[Row]:
            initial_mb, week_mb = (
                measure_script(_REPLAY_SCRIPT, path, backend, count, round_count=1).peak_memory_mb
                for count in (1, 28)
            )
            comparisons = (
                ("a week", "the library alone", library_costs[backend].peak_memory_mb),
                ("its growth", "after 6 h", initial_mb),
            )
            return [
                Row(
                    label=f"{label}, {backend}",
                    value=week_mb,
                    peer_name=name,
                    peer_value=mb,
                    unit="MB",
                )
                for label, name, mb in comparisons
            ]

        for rows in executor.map(measure_backend, library_costs):
            yield from rows
