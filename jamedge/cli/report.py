"""`jamedge report`."""

import argparse
import csv
import shutil
import sys
from collections.abc import Iterator
from contextlib import nullcontext, redirect_stdout
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TextIO

from jamedge.cli.inputs import is_streamed, print_input_warnings
from jamedge.cli.options import add_monitor_options, add_sources_argument
from jamedge.cli.parallel import run_jobs
from jamedge.core.errors import InputError
from jamedge.core.geodesy import parse_position
from jamedge.core.report import Report
from jamedge.monitor.final_reports import iterate_final_reports
from jamedge.monitor.monitor import Monitor, MonitorOptions
from jamedge.report import csv_writer
from jamedge.scan import get_source_name, open_sources, scan_source
from jamedge.sources.stations import Station


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_sources_argument(parser)
    parser.add_argument(
        "--out",
        type=Path,
        metavar="FILE",
        help="write to FILE: CSV if its name ends in .csv, and otherwise packets "
        "(default: CSV on standard output)",
    )
    parser.add_argument(
        "--device",
        metavar="NAME",
        help="the device name in the reports (default: the station name)",
    )
    parser.add_argument(
        "--position",
        nargs=2,
        metavar=("LAT", "LON"),
        help="the antenna's surveyed position in decimal degrees, used instead of the receiver's",
    )
    parser.add_argument(
        "--private",
        action="store_true",
        help="coarsen positions to 1 km cells, except around jamming",
    )
    parser.add_argument(
        "--config",
        type=Path,
        metavar="FILE",
        help="use the device name, position, privacy setting and signing key in this TOML file",
    )
    add_monitor_options(parser)


def run(args: argparse.Namespace) -> int:
    sources = open_sources(args.sources)
    if len(sources) > 1 and (args.device or args.position or args.config):
        raise InputError(
            f"--device, --position and --config need one station, but the input has {len(sources)}"
        )
    try:
        args.position = args.position and parse_position(" ".join(args.position))
    except InputError as error:
        raise InputError(f"--position {error}") from None
    if args.config:
        from jamedge.device.config import load_config

        args.config = load_config(args.config)
    if args.out is None or isinstance(sources[0], str):  # a live source may never end
        _write_reports(args, sources, args.out)
    else:
        _write_via_temporary_file(args, sources)
    return 0


def _write_via_temporary_file(args: argparse.Namespace, sources: list[Station | str]) -> None:
    """Open `--out` only after all input is read, so that an input error leaves it unchanged."""
    stations = (source for source in sources if isinstance(source, Station))
    if args.out.resolve() in {path.resolve() for station in stations for path in station.paths}:
        raise InputError(f"--out {args.out} is one of the inputs")
    if not args.out.parent.is_dir():
        raise InputError(f"--out {args.out}: no such directory: {args.out.parent}")
    # `write_atomically` does not apply: `--out` may be a pipe or a link, and keeps its mode.
    with TemporaryDirectory() as directory:
        temporary_path = Path(directory, args.out.name or "out")
        temporary_path.touch()
        _write_reports(args, sources, temporary_path)
        with temporary_path.open("rb") as temporary_file, args.out.open("wb") as output:
            shutil.copyfileobj(temporary_file, output)


def _write_reports(
    args: argparse.Namespace, sources: list[Station | str], path: Path | None
) -> None:
    if path and path.suffix.lower() != ".csv":
        run_jobs(sources, partial(_append_packets, args, path))
        return
    file = path.open("a", encoding="utf-8") if path else nullcontext(sys.stdout)
    with file as output, redirect_stdout(output):
        if len(sources) > 1:
            print(",".join(csv_writer.COLUMNS), flush=True)
        run_jobs(sources, partial(_write_csv, args, needs_header=len(sources) == 1))


def _write_csv(
    args: argparse.Namespace, source: Station | str, output: TextIO, needs_header: bool
) -> None:
    writer = csv.writer(output, lineterminator="\n")
    is_live = is_streamed(source)
    for report in _generate_reports(args, source):
        if needs_header:  # deferred, so that unreadable input prints nothing
            writer.writerow(csv_writer.COLUMNS)
            needs_header = False
        writer.writerow(csv_writer.format_row(report))
        if is_live:
            output.flush()
    if needs_header:
        writer.writerow(csv_writer.COLUMNS)


def _append_packets(
    args: argparse.Namespace, path: Path, source: Station | str, _output: TextIO
) -> None:
    from jamedge.report import packet

    enrolment = args.config and args.config.hub
    reports = _generate_reports(args, source)
    batch_size = 1 if isinstance(source, str) else packet.MAX_PACKET_REPORTS
    # Unbuffered, so that concurrent workers append only complete packets.
    with path.open("ab", buffering=0) as file:
        while batch := list(islice(reports, batch_size)):
            if enrolment:
                packets = packet.encode(batch, enrolment.device_id, enrolment.key)
            else:
                packets = packet.encode(batch, batch[0].device)
            file.write(b"".join(packets))


def _merge_monitor_options(args: argparse.Namespace, source: Station | str) -> MonitorOptions:
    """Return the options from `--config`, overridden by those on the command line."""
    options: MonitorOptions = args.config.get_monitor_options() if args.config else {}
    options["device"] = args.device or options.get("device") or get_source_name(source)
    if args.position:
        options["position"] = args.position
    if args.private:
        options["private"] = True
    if args.model:
        options["model"] = args.model
    if args.backend != "auto":
        options["backend"] = args.backend
    return options


def _generate_reports(args: argparse.Namespace, source: Station | str) -> Iterator[Report]:
    options = _merge_monitor_options(args, source)
    monitor = Monitor(**options)
    report_count = missing_position_count = 0
    try:
        for report in iterate_final_reports(scan_source(source, monitor), monitor):
            report_count += 1
            missing_position_count += report.lat is None
            yield report
    except KeyboardInterrupt:
        if not isinstance(source, str):
            raise
    print_input_warnings(source, monitor)
    if missing_position_count:
        print(
            f"jamedge: {options['device']}: {missing_position_count} reports have no position; "
            "if the receiver was stationary, use --position",
            file=sys.stderr,
        )
    if args.out or not report_count:
        print(f"jamedge: {options['device']}: {report_count} reports", file=sys.stderr)
