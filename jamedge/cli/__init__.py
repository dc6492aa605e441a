"""The `jamedge` command. Each subcommand is a module with `add_arguments` and `run`."""

import argparse
import os
import sys
from collections.abc import Container, Sequence
from importlib import import_module
from types import ModuleType
from typing import NoReturn

from jamedge.core.errors import InputError
from jamedge.core.version import __version__

COMMANDS = {
    "detect": "detect jamming in recordings or on a live receiver",
    "epochs": "print the decoded observations, as one JSON line per epoch",
    "report": "estimate the jammer's received power, as CSV or packets",
    "locate": "estimate the jammer's position from reports",
    "run": "monitor a receiver unattended, and upload its reports",
    "hub": "collect reports, locate jammers and serve the map",
    "bridge": "serve verdicts to apps and firmware",
    "demo": "run the complete pipeline on a simulated fleet",
    "bench": "measure latency and memory on this device",
    "train": "train and export a model",
    "evaluate": "score a model on labelled recordings",
}


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message} (see '{self.prog} --help')")


def build_parser(loaded_commands: Container[str] = COMMANDS) -> argparse.ArgumentParser:
    """Return the parser of the `jamedge` command.

    Args:
        loaded_commands: The commands whose modules are imported to add their arguments. The
            default is all. The others have only a name and a summary.
    """
    parser = _Parser(prog="jamedge", description="Detect and locate GNSS jammers.")
    parser.add_argument("--version", action="version", version=f"jamedge {__version__}")
    subparsers = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        subparser = subparsers.add_parser(name, help=summary, description=summary)
        if name in loaded_commands:
            _import_command(name).add_arguments(subparser)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    """Run one command, and return the exit status: 0 on success, 2 for bad input or usage."""
    # The matrices are small, and idle OpenBLAS threads would busy-wait for 0.1 s at start-up.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    argv = list(sys.argv[1:] if argv is None else argv)
    try:
        # Importing only the selected command keeps start-up fast.
        selected = [argument for argument in argv if argument in COMMANDS][:1]
        args = build_parser(loaded_commands=selected).parse_args(argv)
        exit_status: int = _import_command(args.command).run(args)
        sys.stdout.flush()
        return exit_status
    except BrokenPipeError:  # the reader, such as `head`, has closed the pipe
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except (InputError, OSError) as error:
        print(f"jamedge: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


def _import_command(name: str) -> ModuleType:
    return import_module(f"jamedge.cli.{name}")
