"""`jamedge epochs`."""

import argparse
import json
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import TextIO

from jamedge.cli.inputs import print_input_warnings
from jamedge.cli.options import add_sources_argument
from jamedge.cli.parallel import run_jobs
from jamedge.core.epoch import Epoch
from jamedge.core.timestamps import format_time
from jamedge.formats import Decoder
from jamedge.scan import get_source_name, open_sources
from jamedge.sources.live import open_live
from jamedge.sources.stations import Station

_UNIX_EPOCH = datetime.fromtimestamp(0, UTC)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sources_argument(parser)


def run(args: argparse.Namespace) -> int:
    sources = open_sources(args.sources)
    run_jobs(sources, partial(_print_epochs, has_multiple_stations=len(sources) > 1))
    return 0


def _print_epochs(source: Station | str, output: TextIO, has_multiple_stations: bool) -> None:
    station_field = {"station": get_source_name(source)} if has_multiple_stations else {}
    for block in _decode_live_source(source) if isinstance(source, str) else source.read_blocks():
        output.writelines(
            json.dumps(station_field | _serialize_epoch(epoch)) + "\n" for epoch in block
        )
        output.flush()
    print_input_warnings(source)


def _decode_live_source(address: str) -> Iterator[list[Epoch]]:
    decoder = Decoder()
    for data in open_live(address):
        yield decoder.feed(data) if data else decoder.flush()


def _serialize_epoch(epoch: Epoch) -> dict[str, object]:
    time = None
    if epoch.time is not None:  # rounded here, because `format_time` truncates
        time = _UNIX_EPOCH + timedelta(milliseconds=round(epoch.time * 1000))
    return {
        "time": format_time(time, "milliseconds"),
        "clock_s": None if epoch.clock_s is None else round(epoch.clock_s, 3),
        "has_sky": epoch.signals is not None,
        "signals": [signal._asdict() for signal in epoch.signals or ()],
        "agc": [reading._asdict() for reading in epoch.agc],
        "position": epoch.position and epoch.position._asdict(),
    }
