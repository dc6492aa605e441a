"""`jamedge evaluate`."""

import argparse
import json
from pathlib import Path
from typing import Any

from jamedge.cli.options import add_training_options, get_training_options, parse_positive_integer
from jamedge.core.errors import require_extra


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("recordings", nargs="+", type=Path, metavar="RECORDING", help="files and directories")
    add_mode = parser.add_mutually_exclusive_group().add_argument
    add_mode("--model", metavar="DIR", help="the model to score (default: the shipped model)")
    add_mode(
        "--cross-validate",
        type=parse_positive_integer,
        metavar="SEEDS",
        help="train on the unlabelled recordings, score each source held out, and print the median",
    )
    add_mode(
        "--paper",
        nargs="?",
        type=parse_positive_integer,
        const=100,
        metavar="PASSES",
        help="repeat the detector paper's experiment on the Ultrahack files (default: 100 passes)",
    )
    add("--compare", action="store_true", help="score other detectors at the same false-alarm rate")
    add("--inject", action="store_true", help="also score jammers injected into the clean sources")
    add("--json", action="store_true", help="print JSON instead of tables")
    add("--plot", type=Path, metavar="FILE", help="plot the scores (PNG, SVG)")
    add_training_options(parser)


def run(args: argparse.Namespace) -> int:
    with require_extra("train"):
        results, text = _run_paper_experiment(args) if args.paper else _evaluate_recordings(args)
    print(json.dumps(results, indent=1) if args.json else text, flush=True)
    if args.plot and not args.paper:
        from jamedge_export.evaluation.plots import plot_results

        plot_results(results, args.plot)
    return 0


def _evaluate_recordings(args: argparse.Namespace) -> tuple[Any, str]:
    from jamedge_export.datasets.recordings import load_recordings
    from jamedge_export.detector.train import TrainingConfig
    from jamedge_export.evaluation.evaluator import Evaluator, compute_median_results
    from jamedge_export.evaluation.tables import format_results

    from jamedge.detector.model import Model

    model = Model.load(args.model)
    recordings = load_recordings(args.recordings, args.labels)
    evaluator = Evaluator(recordings, inject=args.inject, compare=args.compare)
    if args.cross_validate:
        config = TrainingConfig(**get_training_options(args))
        trainings = evaluator.train_seeds(config, args.cross_validate)
        results = compute_median_results(list(map(evaluator.evaluate_training, trainings)))
        return results, format_results(results)
    results = evaluator.evaluate_model(model)
    overlap = set(model.provenance.get("sources", ())) & set(results["by_source"])
    note = f"\n\nThe model trained on {len(overlap)} of these sources, so this is optimistic."
    return results, format_results(results) + (note if overlap else "")


def _run_paper_experiment(args: argparse.Namespace) -> tuple[Any, str]:
    from jamedge_export.evaluation.paper import format_experiment, run_experiment

    directory = args.recordings[0]
    labels_path = args.labels or directory.resolve().parent / "labels.csv"
    results = run_experiment(directory, labels_path, args.paper, args.seed or 0)
    return results, format_experiment(results)
