"""The time for 5 h of input against 30 min, through each interface that accepts a recording."""

import time
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

from benchmarks.speed.processes import CLI_SCRIPT, measure_script
from benchmarks.speed.recordings import (
    FORMATS,
    LONG_DURATION_S,
    SHORT_DURATION_S,
    encode_in_format,
    simulate_bursts,
)
from benchmarks.speed.row import Row
from jamedge import Epoch, Monitor, Verdict

T = TypeVar("T")


def measure_input_scaling() -> Iterator[Row]:
    epochs = simulate_bursts(LONG_DURATION_S)
    yield measure_scaling("`push`", _measure_push_s, epochs)
    for format in FORMATS:
        chunks = encode_in_format(epochs, format)
        yield measure_scaling(f"`feed`, {format} at once", _measure_feed_s, chunks)
        for command in ("detect", "report") if format == "ubx" else ("detect",):
            short_s = _measure_command_s(command, chunks[:SHORT_DURATION_S])
            long_s = _measure_command_s(command, chunks)
            yield _create_row(f"`jamedge {command}`, {format}", long_s, short_s)


def measure_scaling(
    label: str, measure_s: Callable[[Sequence[T]], float], inputs: Sequence[T]
) -> Row:
    """Compare all `inputs`, one per second, with their first 30 min. Use the best of two rounds."""
    rounds = [(measure_s(inputs), measure_s(inputs[:SHORT_DURATION_S])) for _ in range(2)]
    long_s, short_s = map(min, zip(*rounds, strict=True))
    return _create_row(label, long_s, short_s)


def _create_row(label: str, long_s: float, short_s: float) -> Row:
    return Row(
        label=f"{label}, 5 h", value=long_s, peer_name="30 min", peer_value=short_s, unit="s"
    )


def _measure_push_s(epochs: Sequence[Epoch]) -> float:
    return _measure_monitor_s(
        lambda monitor: [verdict for epoch in epochs for verdict in monitor.push(epoch)]
    )


def _measure_feed_s(chunks: Sequence[bytes]) -> float:
    return _measure_monitor_s(lambda monitor: monitor.feed(b"".join(chunks)))


def _measure_monitor_s(process_input: Callable[[Monitor], list[Verdict]]) -> float:
    monitor, start_s = Monitor(), time.process_time()
    verdicts = process_input(monitor)
    cpu_s = time.process_time() - start_s
    assert any(verdict.state == "jammed" for verdict in verdicts), "no burst was detected"
    return cpu_s


def _measure_command_s(command: str, chunks: Sequence[bytes]) -> float:
    with TemporaryDirectory() as directory:
        (path := Path(directory, "recording")).write_bytes(b"".join(chunks))
        return measure_script(CLI_SCRIPT, command, path, round_count=1).duration_s
