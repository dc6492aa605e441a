"""Measurement of latency, start-up time and memory on this device, with a simulated receiver."""

import os
import platform
import subprocess
import sys
import time
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from jamedge.core.epoch import Position
from jamedge.core.version import __version__
from jamedge.detector.model import Model
from jamedge.formats import Decoder
from jamedge.inference.backend import Backend, resolve_backend
from jamedge.monitor.monitor import Monitor
from jamedge.monitor.pipeline import Pipeline
from jamedge.monitor.report_builder import ReportBuilder
from jamedge.simulate import jammer
from jamedge.simulate.encode import encode_epochs
from jamedge.simulate.scene import simulate_receiver

# These names are keys in the output of `jamedge bench --json`.
SCENARIOS = ("clean", "jammed")
STAGES = ("decode", "features", "network", "verdict and report")
END_TO_END = "whole second"

_WARM_UP_S = 60
_BANDS = ("L1", "G1", "L5")  # about 45 signals
# A separate process, so that start-up time and memory exclude the simulation.
_MONITOR_SCRIPT = """
import sys, jamedge
monitor = jamedge.Monitor(model=sys.argv[1] or None, backend=sys.argv[2])
while data := sys.stdin.buffer.read1(1024):
    if monitor.feed(data):
        print(flush=True)
"""


class Footprint(NamedTuple):
    """The cost of a process that runs one monitor."""

    start_up_s: float  # from starting Python to the first verdict
    memory_mb: float | None  # peak resident size after the input, or None without /proc


def run_benchmark(
    duration_s: int, format: str, model: str | None, backend: Backend
) -> dict[str, Any]:
    """Return the object that `jamedge bench --json` prints."""
    results: dict[str, Any] = {
        "jamedge": __version__,
        "python": platform.python_version(),
        "machine": platform.machine(),
        "backend": resolve_backend(backend),
        "format": format,
    }
    for scenario in SCENARIOS:
        chunks = simulate_chunks(duration_s, is_jammed=scenario == "jammed", format=format)
        stages = _measure_stages(Pipeline(Model.load(model), backend, ReportBuilder()), chunks)
        monitor, start_cpu_s = Monitor(model=model, backend=backend), time.process_time()
        feed_times_s = _measure_feed_times_s(monitor, chunks)
        cpu_fraction = (time.process_time() - start_cpu_s) / len(chunks)
        results[scenario] = {
            **stages,
            END_TO_END: _compute_percentiles(feed_times_s),
            "cpu_percent_at_1_hz": 100 * cpu_fraction,
        }
    return results | measure_footprint(chunks, model, backend)._asdict()


def simulate_chunks(duration_s: int, is_jammed: bool, format: str = "ubx") -> list[bytes]:
    """Return one chunk per second: a clean warm-up, and then `duration_s` clean or jammed."""
    measured_db = (
        jammer.generate_step(duration_s, 15.0)
        if is_jammed
        else jammer.generate_off_period(duration_s)
    )
    levels_db = np.r_[jammer.generate_off_period(_WARM_UP_S), measured_db]
    epochs = simulate_receiver(levels_db, bands=_BANDS, positions=Position(60.2, 24.9), agc=True)
    return list(encode_epochs(epochs, format))


def measure_footprint(chunks: Sequence[bytes], model: str | None, backend: Backend) -> Footprint:
    """Feed `chunks` to a monitor in a new process."""
    command = [sys.executable, "-c", _MONITOR_SCRIPT, model or "", backend]
    start_s = time.perf_counter()
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdin and process.stdout
        process.stdin.write(b"".join(chunks[:3]))
        process.stdin.flush()
        process.stdout.readline()
        start_up_s = time.perf_counter() - start_s
        process.stdin.write(b"".join(chunks[3:5000]))  # the unread output must fit in the pipe
        process.stdin.flush()
        memory_mb = _read_peak_memory_mb(process.pid)
        process.communicate()
    return Footprint(round(start_up_s, 3), memory_mb)


def _read_peak_memory_mb(pid: int) -> float | None:
    """Read /proc, if it exists. A child's `ru_maxrss` starts at its parent's, so it is unusable."""
    if not os.path.exists(path := f"/proc/{pid}/status"):
        return None
    with open(path) as status:
        return next(round(int(line.split()[1]) / 1024, 1) for line in status if "VmHWM" in line)


def _measure_feed_times_s(monitor: Monitor, chunks: Sequence[bytes]) -> list[float]:
    """Return the duration of `monitor.feed` for each second after the warm-up."""
    times_s = []
    for data in chunks:
        start_s = time.perf_counter()
        monitor.feed(data)
        times_s.append(time.perf_counter() - start_s)
    return times_s[_WARM_UP_S:]


def _measure_stages(pipeline: Pipeline, chunks: Sequence[bytes]) -> dict[str, dict[str, float]]:
    rows, decoder = [], Decoder()
    for data in chunks:
        timestamps_s = [time.perf_counter()]
        epochs = decoder.feed(data)
        timestamps_s.append(time.perf_counter())
        samples = [sample for epoch in epochs for sample in pipeline.resampler.push(epoch)]
        timestamps_s.append(time.perf_counter())
        scores = [pipeline.score_sample(sample) for sample in samples]
        timestamps_s.append(time.perf_counter())
        for sample, score in zip(samples, scores, strict=True):
            pipeline.build_verdict(sample, score)
        rows.append([*timestamps_s, time.perf_counter()])
    stage_times_s = np.diff(rows[_WARM_UP_S:]).T.tolist()
    return dict(zip(STAGES, map(_compute_percentiles, stage_times_s), strict=True))


def _compute_percentiles(times_s: Sequence[float]) -> dict[str, float]:
    p50_us, p99_us, max_us = (1e6 * np.percentile(times_s, [50, 99, 100])).round(1).tolist()
    return {"p50_us": p50_us, "p99_us": p99_us, "worst_us": max_us}
