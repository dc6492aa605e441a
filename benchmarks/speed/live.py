"""The latency of one second of live input, from its bytes to its verdict."""

import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from io import BytesIO
from itertools import pairwise
from typing import Any

import numpy as np
import torch
from jamedge_export.detector.adbilstm import ADBiLSTM
from pyubx2 import UBXReader

from benchmarks.data import get_recordings_directory
from benchmarks.speed.recordings import read_decompressed
from benchmarks.speed.row import Row
from jamedge import Epoch, Monitor
from jamedge.bridge.messages import encode as encode_bridge
from jamedge.core.bands import BANDS
from jamedge.formats import Decoder
from jamedge.inference.backend import Backend
from jamedge.simulate import jammer
from jamedge.simulate.encode import encode_epochs
from jamedge.simulate.inject import compute_coupling_db, inject_jammer
from jamedge.simulate.recording_matrix import RecordingMatrix

# A factory for the function to time, and the inputs to call that function with.
_Workload = tuple[Callable[[], Callable[[Any], object]], Sequence[Any]]

RAWX_RECORDING = "clean/semu-static/testobsdata.ubx"
RECORDINGS_BY_FORMAT = {
    "NMEA": "clean/google-f9k-drive/MTV.Local1.ublox-F9K.20200206-181434.nmea.gz",
    "RINEX": "clean/hk-tst-canyon/2020_06_03_TST_03.obs.gz",
    "GnssLogger": "clean/mi8-navitec/mi8_2018_11_16.txt.gz",
    "RTCM 3": "clean/rtcm-stations/missing-beidou-STR17.rtcm3",
    "SBF": "formats/sbf/log_0000.sbf",
    "gpsd JSON": "formats/gpsd-json/navisys-gr8013.log.chk",
}
_ROUND_COUNT = 5
_BATCH_SIZE = 300  # well over 100, because a batch's first call has cold caches and would set p99


def measure_live_second() -> Iterator[Row]:
    frames = _extract_rawx_frames((get_recordings_directory() / RAWX_RECORDING).read_bytes())
    torch.set_num_threads(1)
    network, window = ADBiLSTM(9).eval(), torch.zeros(1, 10, 9)

    def run_peer(frame: bytes) -> object:
        with torch.no_grad():
            return UBXReader.parse(frame), network(window).sigmoid().item()

    epochs = Decoder().feed(b"".join(frames))
    scenarios = {
        "clean": frames,
        "L1 jammed": _encode_with_jamming(epochs, ["L1"]),
        "all jammed": _encode_with_jamming(epochs, BANDS),
    }
    workloads: dict[str, _Workload] = {
        f"`feed` RAWX, {scenario}, {backend}": (partial(_create_feed_function, backend), chunks)
        for backend in ("onnx", "numpy")
        for scenario, chunks in scenarios.items()
    }
    for scenario in "clean", "all jammed":
        scenario_epochs = Decoder().feed(b"".join(scenarios[scenario]))
        workloads[f"`push`, {scenario}"] = lambda: Monitor().push, scenario_epochs
    peer_times_us, *workload_times_us = _measure_times_us(
        (lambda: run_peer, frames), *workloads.values()
    )
    for label, times_us in zip(workloads, workload_times_us, strict=True):
        p50_us, p99_us = np.percentile(times_us, [50, 99]).tolist()
        is_default_backend = label.endswith("onnx")
        yield Row(
            label=label,
            value=p50_us,
            peer_name="pyubx2 and eager PyTorch",
            peer_value=float(np.median(peer_times_us)),
            unit="µs",
            is_plotted=is_default_backend,
        )
        if is_default_backend:
            p99_label = label.replace("onnx", "p99")
            yield Row(
                label=p99_label, value=p99_us, peer_name="its p50", peer_value=p50_us, unit="µs"
            )


def measure_other_formats() -> Iterator[Row]:
    """Compare a real recording in each format with the same epochs encoded as UBX."""
    chunks_by_format = {
        format: _split_by_epoch(read_decompressed(get_recordings_directory() / path)[:3_000_000])
        for format, path in RECORDINGS_BY_FORMAT.items()
    }
    rawx_epochs = Decoder().feed((get_recordings_directory() / RAWX_RECORDING).read_bytes())[:300]
    chunks_by_format["bridge"] = [encode_bridge(epoch) for epoch in rawx_epochs]
    for format, chunks in chunks_by_format.items():
        epochs = Decoder().feed(b"".join(chunks))
        dated_epochs = [
            Epoch(1.7e9 + index, epoch.signals, agc=epoch.agc, position=epoch.position)
            for index, epoch in enumerate(epochs)
        ]
        times_us, ubx_times_us = _measure_times_us(
            (_create_feed_function, chunks),
            (_create_feed_function, list(encode_epochs(dated_epochs, "ubx"))),
        )
        signal_count = np.median([len(epoch.signals) for epoch in epochs if epoch.signals])
        yield Row(
            label=f"`feed` {format}, {signal_count:.0f} signals",
            value=float(np.median(times_us)),
            peer_name="UBX",
            peer_value=float(np.median(ubx_times_us)),
            unit="µs",
        )


def _create_feed_function(backend: Backend = "auto") -> Callable[[bytes], object]:
    return Monitor(backend=backend).feed


def _split_by_epoch(data: bytes) -> list[bytes]:
    """Split `data` where the decoder completes each epoch, as reads from a port would."""
    decoder = Decoder()
    ends = [start + 4 for start in range(0, len(data), 4) if decoder.feed(data[start : start + 4])]
    return [data[start:end] for start, end in pairwise([0, *ends])]


def _encode_with_jamming(epochs: list[Epoch], bands: Sequence[str]) -> list[bytes]:
    matrix = RecordingMatrix.from_epochs(epochs)
    levels_db = np.r_[jammer.generate_off_period(60), jammer.generate_step(len(matrix) - 60, 10)]
    jammed = inject_jammer(
        np.random.default_rng(0), matrix, levels_db[:, None] + compute_coupling_db(bands)
    )
    return _extract_rawx_frames(b"".join(encode_epochs(jammed.to_epochs(1.7e9), "ubx")))


def _extract_rawx_frames(data: bytes) -> list[bytes]:
    return [raw for raw, _ in UBXReader(BytesIO(data), parsing=False) if raw[2:4] == b"\x02\x15"]


def _measure_times_us(*workloads: _Workload) -> list[list[float]]:
    """Return the time for each input of each workload.

    Each time is a median over rounds, which excludes preemption by other processes. The workloads
    are interleaved in short batches, so that a load peak affects them equally.
    """
    rounds_by_workload: list[list[list[float]]] = [[] for _ in workloads]
    for _ in range(_ROUND_COUNT):
        runs = [(create_function(), inputs, list[float]()) for create_function, inputs in workloads]
        for start_index in range(0, max(len(inputs) for _, inputs in workloads), _BATCH_SIZE):
            for function, inputs, times_s in runs:
                for item in inputs[start_index : start_index + _BATCH_SIZE]:
                    start_s = time.perf_counter()
                    function(item)
                    times_s.append(time.perf_counter() - start_s)
        for rounds, (*_, times_s) in zip(rounds_by_workload, runs, strict=True):
            rounds.append(times_s)
    return [(1e6 * np.median(rounds, axis=0)).tolist() for rounds in rounds_by_workload]
