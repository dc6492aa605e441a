"""`jamedge run`: monitor one receiver unattended, or export its spool."""

import argparse
import json
import logging
import os
import signal
import sys
from contextlib import ExitStack
from dataclasses import replace
from pathlib import Path

from jamedge.cli.options import add_configure_option, add_monitor_options
from jamedge.core.errors import InputError
from jamedge.core.timestamps import format_time
from jamedge.core.verdict import Verdict
from jamedge.device.config import DeviceConfig, load_config
from jamedge.device.service import Service
from jamedge.device.terminal_view import TerminalView
from jamedge.report.spool_export import export_spool


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "source",
        nargs="?",
        metavar="SOURCE",
        help="a serial device, tcp://, gpsd://, ntrip:// or a recording; or the TOML file",
    )
    parser.add_argument("--config", type=Path, metavar="FILE", help="the device's TOML file")
    add_configure_option(parser)
    parser.add_argument(
        "--state-dir", type=Path, metavar="DIR", help="the directory for the spool and the baseline"
    )
    parser.add_argument(
        "--reset-baseline",
        action="store_true",
        help="discard the saved baseline, and learn a new one",
    )
    parser.add_argument(
        "--jsonl", action="store_true", help="print a JSON line for each second, with its reports"
    )
    parser.add_argument(
        "--export",
        type=Path,
        metavar="FILE",
        help="write the spool to FILE as packets for `jamedge hub import`, and exit",
    )
    add_monitor_options(parser)


def run(args: argparse.Namespace) -> int:
    can_draw = sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    view = TerminalView(sys.stderr) if can_draw and not (args.jsonl or args.export) else None
    handler = view or logging.StreamHandler()
    logging.basicConfig(level=logging.INFO, format="jamedge: %(message)s", handlers=[handler])
    config = _resolve_config(args)
    if args.export:
        if not config.hub:
            raise InputError("--export needs a --config with a [hub] table, to sign the packets")
        report_count = export_spool(
            config.spool_directory, args.export, config.hub.device_id, config.hub.key
        )
        print(f"jamedge: wrote {report_count} reports to {args.export}", file=sys.stderr)
        return 0
    if not config.source:
        raise InputError("give a SOURCE, such as /dev/ttyACM0 or gpsd://, or source in --config")
    with ExitStack() as resources:
        service = Service(config, resources)
        service.is_reset_requested = args.reset_baseline
        _install_signal_handlers(service)
        service.run(
            _print_json_line if args.jsonl else lambda _: None,
            lambda: view.show_status(service.status) if view else None,
        )
    logging.info("stopped; %s", service.status.describe_uploads())
    return 0


def _resolve_config(args: argparse.Namespace) -> DeviceConfig:
    if not args.config and (args.source or "").lower().endswith(".toml"):
        args.config, args.source = Path(args.source), None
    config = load_config(args.config) if args.config else DeviceConfig()
    overrides = {
        "source": args.source,
        "configure": args.configure,
        "state_directory": args.state_dir,
        "model": args.model,
        "backend": None if args.backend == "auto" else args.backend,
    }
    return replace(config, **{name: value for name, value in overrides.items() if value})


def _install_signal_handlers(service: Service) -> None:
    def request_stop(signal_number: int, _: object) -> None:
        service.is_stop_requested = True
        signal.signal(signal_number, signal.SIG_DFL)  # a second signal terminates immediately

    signal.signal(signal.SIGTERM, request_stop)
    signal.signal(signal.SIGINT, request_stop)
    if sys.platform != "win32":
        signal.signal(signal.SIGUSR1, lambda *_: setattr(service, "is_reset_requested", True))


def _print_json_line(verdict: Verdict) -> None:
    reports = [report._asdict() | {"time": format_time(report.time)} for report in verdict.reports]
    print(json.dumps(verdict.to_json() | {"reports": reports}), flush=True)
