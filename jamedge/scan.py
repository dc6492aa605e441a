"""Drive a monitor from a recording or a live receiver."""

import os
import time
from collections.abc import Iterable, Iterator
from typing import Unpack

from jamedge.core.errors import InputError
from jamedge.core.urls import redact_credentials
from jamedge.core.verdict import Verdict
from jamedge.monitor.monitor import Monitor, MonitorOptions
from jamedge.sources.live import is_live, open_live
from jamedge.sources.stations import Station, group_stations

Source = str | os.PathLike[str]
_NO_EPOCH_TIMEOUT_S = 2.0


def detect(
    source: Source | Iterable[Source], **options: Unpack[MonitorOptions]
) -> Iterator[Verdict]:
    """Yield one verdict per second from one receiver.

    Args:
        source: A file, several files, a directory, a serial device or a URL.
        **options: The options of `Monitor`.

    Raises:
        InputError: `source` does not exist, or holds more than one station.
        DecodeError: During iteration, if the files contain no C/N0.
    """
    sources = open_sources([source] if isinstance(source, str | os.PathLike) else source)
    if len(sources) != 1:
        names = ", ".join(map(get_source_name, sources))
        raise InputError(f"the input holds {len(sources)} stations ({names}); give one at a time")
    return scan_source(sources[0], Monitor(**options))


def open_sources(sources: Iterable[Source]) -> list[Station | str]:
    """Return the files grouped into stations, or the single live address."""
    names = [os.fspath(source) for source in sources]
    if addresses := [name for name in names if is_live(name)]:
        if len(names) > 1:
            address = redact_credentials(addresses[0])
            raise InputError(f"{address} is live and never ends, so it must be the only source")
        return [addresses[0]]
    return list(group_stations(names))


def get_source_name(source: Station | str) -> str:
    """Return the station name, or the live address without its credentials."""
    return redact_credentials(source) if isinstance(source, str) else source.name


def scan_source(
    source: Station | str, monitor: Monitor, configure: bool = False
) -> Iterator[Verdict]:
    """Yield the verdicts of a station's files, or of a live address without end."""
    if isinstance(source, str):
        for verdicts in follow(open_live(source, configure=configure), monitor):
            yield from verdicts
        return
    for block in source.read_blocks():
        monitor.set_source(format=source.format, receiver=source.receiver)
        yield from monitor.push_block(block)
    yield from monitor.close()


def follow(chunks: Iterable[bytes], monitor: Monitor) -> Iterator[list[Verdict]]:
    """Feed live bytes to `monitor`, and yield the verdicts that each chunk completes.

    Args:
        chunks: The receiver's bytes, with `b""` after each second without any.
        monitor: It is ticked by the host's monotonic clock while no epochs arrive.
    """
    accounted_s = time.monotonic()  # the monitor has accounted for the time up to here
    is_stalled = False  # bytes arrive, but no epochs
    for data in chunks:
        now_s, idle_verdicts = time.monotonic(), []
        if not data or is_stalled:
            idle_verdicts, accounted_s = monitor.tick(now_s - accounted_s), now_s
        if verdicts := monitor.feed(data):
            accounted_s = now_s
        is_stalled = now_s - accounted_s > _NO_EPOCH_TIMEOUT_S
        yield idle_verdicts + verdicts
