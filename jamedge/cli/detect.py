"""`jamedge detect`."""

import argparse
import gc
import json
import re
import sys
from functools import partial
from pathlib import Path
from typing import TextIO

from jamedge.cli.inputs import is_streamed, print_input_warnings
from jamedge.cli.options import (
    add_configure_option,
    add_monitor_options,
    add_sources_argument,
    get_monitor_options,
)
from jamedge.cli.parallel import run_jobs
from jamedge.cli.summary import Summary, format_event
from jamedge.core.errors import InputError
from jamedge.core.verdict import Verdict
from jamedge.monitor.monitor import Monitor
from jamedge.scan import get_source_name, open_sources, scan_source
from jamedge.sources.stations import Station


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sources_argument(parser)
    parser.add_argument(
        "--jsonl",
        action="store_true",
        help="print one JSON line per second, and the summary to standard error",
    )
    parser.add_argument(
        "--plot",
        type=Path,
        metavar="FILE",
        help="plot the verdicts to FILE, as PNG or SVG; with several stations, one file for each",
    )
    parser.add_argument(
        "--baseline",
        type=Path,
        metavar="FILE",
        help="load the baseline from FILE if it exists, and save it there at the end",
    )
    add_configure_option(parser)
    add_monitor_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.plot:
        import jamedge.monitor.plot  # noqa: F401 - reports a missing extra before the scan
    sources = open_sources(args.sources)
    if args.baseline and len(sources) > 1:
        raise InputError(f"--baseline needs one station, but the input has {len(sources)}")
    run_jobs(sources, partial(_detect_jamming, args, has_multiple_stations=len(sources) > 1))
    return 0


def _detect_jamming(
    args: argparse.Namespace, source: Station | str, output: TextIO, has_multiple_stations: bool
) -> None:
    source_name = get_source_name(source)
    baseline = args.baseline.read_bytes() if args.baseline and args.baseline.exists() else None
    is_live = is_streamed(source)
    # Preloading makes an invalid --model or --backend fail before the scan.
    preload = is_live or bool(args.model) or args.backend != "auto"
    options = get_monitor_options(args)
    options.update({"baseline": baseline, "preload": preload})
    monitor = Monitor(**options)
    station_field = {"station": source_name} if has_multiple_stations else {}
    gc.freeze()  # the objects loaded so far are permanent, so collections and the exit skip them
    summary = Summary()
    plotted_verdicts: list[Verdict] = []
    try:
        for verdict in scan_source(source, monitor, args.configure):
            summary.add_verdict(verdict)
            if args.plot:
                plotted_verdicts.append(verdict._replace(reports=(), reason=""))
            if args.jsonl:
                print(json.dumps(station_field | verdict.to_json()), file=output, flush=is_live)
            elif verdict.event and (is_live or verdict.event.kind == "end"):
                print(format_event(verdict.event), file=output, flush=is_live)
    except KeyboardInterrupt:
        if not is_live:  # Ctrl-C is the normal way to stop a live source
            raise
    if not args.jsonl and monitor.alarm:
        print(format_event(monitor.alarm, is_unfinished=True), file=output)
    print(summary.format_text(source_name, monitor), file=sys.stderr if args.jsonl else output)
    print_input_warnings(source, monitor)
    if args.baseline:
        from jamedge.device.baseline import BaselineFile

        BaselineFile(args.baseline).save(monitor)
    if args.plot:
        from jamedge.monitor.plot import plot_verdicts

        suffix = "-" + re.sub(r"[^\w.-]", "_", source_name) if has_multiple_stations else ""
        plot_verdicts(plotted_verdicts, args.plot.with_stem(args.plot.stem + suffix), source_name)
