"""`jamedge demo`: a simulated fleet and jammer, through the whole pipeline."""

import argparse
import signal
from pathlib import Path

from jamedge.core.errors import InputError, require_extra
from jamedge.hub.settings import DEFAULT_PORT


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--out", type=Path, default=Path("out/demo"), metavar="DIR", help="default: %(default)s")
    add("--seed", type=int, default=0, metavar="N", help="seed of the jammer position and signals")
    add("--serve", action="store_true", help="then keep the hub and the fleet running, live")
    add("--port", type=int, default=DEFAULT_PORT, metavar="N", help="for --serve: %(default)s")


def run(args: argparse.Namespace) -> int:
    if args.seed < 0:
        raise InputError(f"--seed must be 0 or more, not {args.seed}")
    with require_extra("hub,plot"):
        import matplotlib  # noqa: F401 (so that one message names both extras)

        from jamedge.demo.runner import run_demo
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the spools are deleted
    run_demo(args.out, args.seed, args.port if args.serve else None)
    return 0
