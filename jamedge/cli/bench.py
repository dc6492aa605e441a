"""`jamedge bench`."""

import argparse
import json
from typing import Any

from jamedge.cli.options import add_monitor_options, parse_positive_integer
from jamedge.device.benchmark import END_TO_END, SCENARIOS, STAGES, run_benchmark


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON instead of the table")
    parser.add_argument(
        "--format",
        choices=("ubx", "nmea", "rinex", "gnsslogger"),
        default="ubx",
        help="the format of the simulated input (default: ubx)",
    )
    parser.add_argument(
        "--seconds",
        type=parse_positive_integer,
        default=2000,
        metavar="N",
        help="the number of simulated seconds to time in each scenario (default: 2000)",
    )
    add_monitor_options(parser)


def run(args: argparse.Namespace) -> int:
    results = run_benchmark(args.seconds, args.format, args.model, args.backend)
    if args.json:
        print(json.dumps(results, indent=1))
    else:
        _print_table(results)
    return 0


def _print_table(results: dict[str, Any]) -> None:
    scenarios = [results[name] for name in SCENARIOS]
    print("{machine}, Python {python}, {backend} backend, {format} input\n".format(**results))
    print(f"{'':20}" + "".join(f"{name:>24}" for name in SCENARIOS))
    print(f"{'microseconds':20}" + "     p50     p99   worst" * len(SCENARIOS))
    for stage in *STAGES, END_TO_END:
        times_us = (time_us for scenario in scenarios for time_us in scenario[stage].values())
        print(f"{stage:20}" + "".join(f"{time_us:8.0f}" for time_us in times_us))
    cpu_percents = (scenario["cpu_percent_at_1_hz"] for scenario in scenarios)
    print(f"{'CPU at 1 Hz':20}" + "".join(f"{percent:23.3f}%" for percent in cpu_percents))
    print(f"\nstart to first verdict: {results['start_up_s']:.2f} s")
    print(f"peak memory: {results['memory_mb'] or 'unknown'} MB")
