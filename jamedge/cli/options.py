"""Options that several commands share."""

import argparse
from pathlib import Path
from typing import TYPE_CHECKING, TypedDict, cast

from jamedge.inference.backend import BACKENDS

if TYPE_CHECKING:
    from jamedge.monitor.monitor import MonitorOptions


class TrainingOptions(TypedDict, total=False):
    """The fields of the training configuration that have a command-line option."""

    seed: int
    scenes: int
    steps: int
    folds: int
    false_alarms_per_hour: float


def add_sources_argument(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "sources",
        nargs="+",
        metavar="SOURCE",
        help="files, directories or - for standard input; or one live source: a serial device, "
        "or a serial, tcp, gpsd, ntrip or ntrips URL",
    )


def add_configure_option(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--configure",
        action="store_true",
        help="enable the messages that the detector uses on a live u-blox receiver, "
        "in its RAM only",
    )


def add_monitor_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--model",
        metavar="DIR",
        help="a model directory that 'jamedge train' wrote (default: the shipped model)",
    )
    parser.add_argument(
        "--backend",
        choices=BACKENDS,
        default="auto",
        help="the inference backend (default: auto, which is onnx if ONNX Runtime is installed, "
        "and otherwise numpy)",
    )


def get_monitor_options(args: argparse.Namespace) -> "MonitorOptions":
    """Return the values of the options that `add_monitor_options` defines."""
    return {"model": args.model, "backend": args.backend}


def add_training_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--labels",
        type=Path,
        metavar="CSV",
        help="labelled intervals of the recordings, with the columns file, start_utc, end_utc "
        "and label",
    )
    parser.add_argument(
        "--seed",
        type=_parse_integer,
        metavar="N",
        help="the random seed; the same seed gives the same model",
    )
    parser.add_argument(
        "--scenes",
        type=parse_positive_integer,
        metavar="N",
        help="the number of scenes to inject jammers into",
    )
    parser.add_argument(
        "--steps",
        type=parse_positive_integer,
        metavar="N",
        help="the number of training batches per network",
    )
    parser.add_argument(
        "--folds",
        type=parse_positive_integer,
        metavar="N",
        help="the number of cross-validation folds to split the sources into; 1 for no split",
    )
    parser.add_argument(
        "--false-alarms-per-hour",
        type=float,
        metavar="RATE",
        help="the false alarm rate on held-out sources that determines the threshold",
    )


def get_training_options(args: argparse.Namespace) -> TrainingOptions:
    """Return the training options that are on the command line. The others are omitted."""
    values = {name: getattr(args, name) for name in TrainingOptions.__annotations__}
    return cast(
        TrainingOptions, {name: value for name, value in values.items() if value is not None}
    )


def parse_positive_integer(text: str) -> int:
    """Parse an integer of 1 or more. This is a `type` for `add_argument`."""
    return _parse_integer(text, minimum=1)


def _parse_integer(text: str, minimum: int = 0) -> int:
    if not text.isdecimal() or int(text) < minimum:
        raise argparse.ArgumentTypeError(f"expected an integer >= {minimum}, not {text!r}")
    return int(text)
