"""`jamedge locate`: estimate jammer positions from reports."""

import argparse
import inspect
import json
import math
import sys
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, get_args

from tqdm import tqdm

from jamedge.core.errors import InputError, require_extra
from jamedge.localizer import Jammer, find_jammers, locate
from jamedge.localizer.geojson import JsonObject
from jamedge.localizer.inputs.columns import ReportColumns
from jamedge.localizer.inputs.files import read_groups
from jamedge.localizer.method_names import MethodName, PaperNetworkName
from jamedge.localizer.solve import BASELINE_ESTIMATORS

_MIN_PROGRESS_BAR_GROUPS = 50


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "files", nargs="+", metavar="FILE", help="CSV or packet files; - for standard input"
    )
    parser.add_argument(
        "--by", metavar="COLUMN", help="solve separately for each value of this column"
    )
    parser.add_argument(
        "--method",
        default="default",
        type=str.lower,
        choices=[*get_args(MethodName), *get_args(PaperNetworkName)],
        help="the default estimator, or a method of Nardin et al. (2023)",
    )
    output = parser.add_mutually_exclusive_group()
    output.add_argument("--json", action="store_true", help="print a JSON line for each group")
    output.add_argument(
        "--geojson", action="store_true", help="print one GeoJSON FeatureCollection"
    )
    parser.add_argument(
        "--plot",
        type=Path,
        metavar="PICTURE",
        help="plot the reports, estimate and region in a .png, .svg or .pdf file",
    )
    paper = parser.add_argument_group("options for the methods of Nardin et al. (2023)")
    paper.add_argument("--p0-db", type=float, help="the jammer's level at 1 m (default: fitted)")
    paper.add_argument("--exponent", type=float, help="the path-loss exponent (default: 2)")


def run(args: argparse.Namespace) -> int:
    solve_group = _create_solver(args)
    if args.plot:
        with require_extra("plot"):
            from jamedge.localizer import plot
    groups = read_groups(args.files, args.by, _print_warning)
    if not groups:
        raise InputError("there are no reports below the header row")
    if args.geojson and not all(columns.geographic for columns in groups.values()):
        _print_warning("the GeoJSON coordinates are x_m and y_m; maps expect lat and lon")
    features: list[JsonObject] = []
    plot_groups = []
    # With None, tqdm shows the bar only if standard error is a terminal.
    disable = True if len(groups) < _MIN_PROGRESS_BAR_GROUPS or sys.stdout.isatty() else None
    for group, columns in tqdm(groups.items(), unit="group", disable=disable):
        label: JsonObject = {args.by: group} if args.by else {}
        title = f"{args.by} {group!r}:" if args.by else ""
        first, *others = jammers = solve_group(columns)
        if args.geojson:
            for jammer in jammers:
                features += jammer.as_geojson_features(**label)
        elif args.json:
            other_fields = {"others": [jammer.as_dict() for jammer in others]} if others else {}
            print(json.dumps(label | first.as_dict() | other_fields | label))
        else:
            print("\n".join(f"{title} {_format_jammer(jammer)}".strip() for jammer in jammers))
        if args.plot:
            plot_groups.append(plot.PlotGroup(title=title, columns=columns, jammers=jammers))
    if args.geojson:
        print(json.dumps({"type": "FeatureCollection", "features": features}))
    if args.plot:
        if len(plot_groups) > plot.MAX_GROUPS:
            _print_warning(f"the plot shows only the first {plot.MAX_GROUPS} groups")
        plot.save_plot(args.plot, plot_groups[: plot.MAX_GROUPS])
    return 0


def _print_warning(message: str) -> None:
    print(f"jamedge: {message}", file=sys.stderr)


def _create_solver(args: argparse.Namespace) -> Callable[[ReportColumns], list[Jammer]]:
    methods: dict[str, Callable[..., Any]] = {"default": find_jammers, **BASELINE_ESTIMATORS}
    if args.method in get_args(PaperNetworkName):
        with require_extra("train"):
            from jamedge_export.localizer import apbm
        methods = apbm.ESTIMATORS
    parameters = {
        name: value for name in ("p0_db", "exponent") if (value := getattr(args, name)) is not None
    }
    for name, value in parameters.items():
        option = "--" + name.replace("_", "-")
        if name not in inspect.signature(methods[args.method]).parameters:
            raise InputError(f"--method {args.method} takes no {option}")
        if not math.isfinite(value) or (name == "exponent" and value <= 0):
            raise InputError(f"{option} cannot be {value:g}")
    if args.method != "default":
        estimator = partial(methods[args.method], **parameters)
        return lambda columns: [
            Jammer(estimate=replace(locate(columns, estimator), method=args.method))
        ]
    return lambda columns: find_jammers(columns) or [Jammer(estimate=locate(columns))]


def _format_jammer(jammer: Jammer) -> str:
    estimate = jammer.estimate
    if not estimate.point:
        return estimate.message
    template = "lat {1:.6f}, lon {0:.6f}" if estimate.geographic else "x {0:.1f} m, y {1:.1f} m"
    text = f"{jammer.band} jammer".strip() + (", moving, last" if jammer.track else "")
    if estimate.status != "ok":
        text = f"{estimate.message}; best guess for the {text}"
    text += f" at {template.format(*estimate.point)}, within {estimate.radius95_m:.1f} m (95%)"
    if estimate.mirrors:
        text += ", likeliest " + " or ".join(template.format(*point) for point in estimate.mirrors)
    text += f"; witnesses: {estimate.witnesses}, devices: {estimate.devices}"
    if jammer.start and jammer.end:
        text += f"; {jammer.start:%Y-%m-%d %H:%M:%S} to {jammer.end:%Y-%m-%d %H:%M:%S} UTC"
    return text
