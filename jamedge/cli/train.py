"""`jamedge train`."""

import argparse
import sys
from pathlib import Path

from jamedge.cli.options import add_training_options, get_training_options
from jamedge.core.errors import InputError, require_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "recordings",
        nargs="*",
        type=Path,
        metavar="RECORDING",
        help="files and directories, clean except where labelled; with none, only simulation",
    )
    parser.add_argument(
        "--out",
        type=Path,
        default=Path("model"),
        metavar="DIR",
        help="the model directory to write (default: model)",
    )
    parser.add_argument("--force", action="store_true", help="replace an existing model in --out")
    add_training_options(parser)


def run(args: argparse.Namespace) -> int:
    with require_extra("train"):
        from jamedge_export.datasets.recordings import load_recordings
        from jamedge_export.detector.train import TrainingConfig, train_detector, write_model
    from jamedge.detector.model import SETTINGS_FILE, Model

    if (args.out / SETTINGS_FILE).exists() and not args.force:
        raise InputError(f"{args.out} already contains a model; use another --out, or --force")
    recordings = load_recordings(args.recordings, args.labels)
    args.out.mkdir(parents=True, exist_ok=True)  # an invalid path fails before the training
    config = TrainingConfig(**get_training_options(args))
    result = train_detector(recordings, config)
    difference = write_model(result, recordings, config, args.out)
    print(f"features: {', '.join(Model.load(args.out).features)}")
    print(f"backends agree to {difference:.1e}; alarms start at {result.thresholds.on}")
    if result.false_alarms_per_hour is None:
        print("false alarms not measured: it needs 5 clean hours from 2 sources", file=sys.stderr)
    else:
        print(f"false alarms per hour on held-out sources: {result.false_alarms_per_hour:.2f}")
    print(f"run it with: jamedge detect SOURCE --model {args.out}")
    return 0
