"""The localizer's accuracy, coverage, robustness and speed: `python -m benchmarks.localizer`."""

import argparse
import time
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import get_args

import numpy as np
import torch
from jamedge_export.localizer import apbm
from jamedge_export.localizer.trials import (
    Trial,
    build_suites,
    build_two_jammer_suites,
    convert_inr_to_sigma_db,
    generate_free_space_trial,
    generate_two_jammer_trial,
    inject_faults,
    inject_high_outliers,
    read_trials,
    stack_strongest,
)
from matplotlib.path import Path as Polygon
from numpy.random import Generator

from benchmarks.data import get_recordings_directory
from jamedge.core.csv_reader import read_csv
from jamedge.localizer import Estimate, find_jammers, locate
from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.baselines import select_strongest
from jamedge.localizer.inputs.files import read_groups
from jamedge.localizer.inputs.local_frame import compute_distances
from jamedge.localizer.method_names import BaselineMethodName, MethodName
from jamedge.localizer.pathloss import cramer_rao_m2

BASELINES: tuple[BaselineMethodName, ...] = get_args(BaselineMethodName)


def print_row(*cells: object, header: bool = False) -> None:
    print("\n" * header + "| " + " | ".join(map(str, cells)) + " |", flush=True)
    if header:
        print("|---" * len(cells) + "|")


def compute_errors_m(points: Iterable[object], trials: Sequence[Trial]) -> Floats:
    return compute_distances(np.array(list(points)), np.array([trial.jammer_m for trial in trials]))


def format_errors(points: Iterable[object], trials: Sequence[Trial]) -> str:
    errors_m = compute_errors_m(points, trials)
    return f"{np.median(errors_m):.1f} / {np.sqrt(np.mean(errors_m**2)):.1f}"


def format_coverage(estimates: list[Estimate], trials: Sequence[Trial]) -> str:
    """Return how often the region, and the circle of `radius95_m`, contain the jammer."""
    pairs = zip(estimates, trials, strict=True)
    in_region = [
        Polygon(estimate.region).contains_point(tuple(trial.jammer_m)) for estimate, trial in pairs
    ]
    radii_m = np.array([estimate.radius95_m for estimate in estimates])
    in_radius = compute_errors_m((estimate.point for estimate in estimates), trials) <= radii_m
    return f"{np.mean(in_region):.1%} / {in_radius.mean():.1%}"


def estimate_apbm_points(trials: Sequence[Trial]) -> Floats:
    return apbm.fit_apbm_blind(*stack_strongest(trials))


def report_accuracy(suites: dict[str, list[Trial]]) -> None:
    print_row(
        "median / RMSE, m",
        "trials",
        *BASELINES,
        "apbm-blind",
        "default",
        "in region / radius",
        header=True,
    )
    for name, trials in suites.items():
        baseline_scores = [
            format_errors((locate(trial.reports, method).point for trial in trials), trials)
            for method in BASELINES
        ]
        # As in `jamedge locate`.
        estimates = [find_jammers(trial.reports)[0].estimate for trial in trials]
        scores = (
            format_errors((estimate.point for estimate in estimates), trials),
            format_coverage(estimates, trials),
        )
        print_row(
            name,
            len(trials),
            *baseline_scores,
            format_errors(estimate_apbm_points(trials), trials),
            *scores,
        )


def report_robustness(suites: dict[str, list[Trial]], rng: Generator) -> None:
    print_row(
        "median / RMSE, m",
        "no outliers",
        "5% faulty",
        "10% high outliers",
        "strongest, 10% high outliers",
        header=True,
    )
    ten_device_trials = [generate_free_space_trial(rng, 10).add_noise(rng, 2.0) for _ in range(100)]
    for name, all_trials in (suites | {"free space, ten devices, 2 dB": ten_device_trials}).items():
        trials = all_trials[:: len(all_trials) // 150 + 1]
        clean = [trial.reports for trial in trials]
        faulty = [inject_faults(trial, rng).reports for trial in trials]
        with_outliers = [inject_high_outliers(trial, rng) for trial in trials]
        runs: tuple[tuple[list[dict[str, Floats]], MethodName], ...] = (
            (clean, "default"),
            (faulty, "default"),
            (with_outliers, "default"),
            (with_outliers, "strongest"),
        )
        print_row(
            name,
            *(
                format_errors((locate(reports, method).point for reports in run), trials)
                for run, method in runs
            ),
        )


def _keep_strongest(trial: Trial) -> Trial:
    xy_m, rss_db = select_strongest(trial.xy_m, trial.rss_db)
    return trial._replace(xy_m=xy_m, rss_db=rss_db)


def report_free_space(rng: Generator, trial_count: int) -> None:
    print_row(
        "free space", "INR, dB", "RMSE, m", "times the CRB", "in region / radius", header=True
    )
    for report_count in 10_000, 500, 50, 15:
        for inr_db in 10, 30:
            sigma_db = convert_inr_to_sigma_db(inr_db)
            size = 10_000 if report_count == 15 else report_count
            trials = [
                generate_free_space_trial(rng, size).add_noise(rng, sigma_db)
                for _ in range(trial_count)
            ]
            if report_count == 15:
                trials = [_keep_strongest(trial) for trial in trials]
            estimates = [locate(trial.reports) for trial in trials]
            rmse_m = np.sqrt(
                np.mean(compute_errors_m((estimate.point for estimate in estimates), trials) ** 2)
            )
            bound_m = np.sqrt(
                np.mean(
                    [
                        cramer_rao_m2(trial.xy_m, trial.jammer_m, sigma_db).trace()
                        for trial in trials
                    ]
                )
            )
            name = "the 15 strongest" if report_count == 15 else f"{report_count:,} reports"
            print_row(
                name,
                inr_db,
                f"{rmse_m:.3f}",
                f"{rmse_m / bound_m:.2f}",
                format_coverage(estimates, trials),
            )


def _format_separation(trials: Sequence[Trial]) -> str:
    """Return the fraction that gives two jammers, and the median error to the nearer jammer."""
    results = [find_jammers(trial.reports) for trial in trials]
    errors_m = [
        compute_distances(trial.jammer_m, np.array(jammer.estimate.point)).min()
        for trial, jammers in zip(trials, results, strict=True)
        for jammer in jammers
    ]
    return f"{np.mean([len(jammers) == 2 for jammers in results]):.0%} ({np.median(errors_m):.0f})"


def report_separation(
    directory: Path, suites: dict[str, list[Trial]], rng: Generator, trial_count: int
) -> None:
    sizes = 40, 150, 500
    print_row(
        "two jammers separated (median error, m)",
        *(f"{size} reports" for size in sizes),
        header=True,
    )
    for separation_m, power_difference_db in (120, 0), (250, 0), (250, 10), (500, 0), (500, 15):
        cells = []
        for size in sizes:
            pairs = [
                generate_two_jammer_trial(rng, size, separation_m, power_difference_db)
                for _ in range(trial_count)
            ]
            cells.append(_format_separation([trial.add_noise(rng, 2.0) for trial in pairs]))
        print_row(f"{separation_m} m apart, one {power_difference_db} dB weaker", *cells)
    print_row(
        "two superposed fields", "trials", "apart, m", "separated (median error, m)", header=True
    )
    for name, trials in build_two_jammer_suites(directory, rng).items():
        gap_m = np.array([compute_distances(*trial.jammer_m) for trial in trials])
        for tercile in np.array_split(np.argsort(gap_m), 3):
            span = f"{gap_m[tercile[0]]:.0f} to {gap_m[tercile[-1]]:.0f}"
            print_row(name, len(tercile), span, _format_separation([trials[i] for i in tercile]))
    print_row("one jammer split in two", "of trials", "times", header=True)
    free_space_trials = [
        generate_free_space_trial(rng, size).add_noise(rng, 2.0) for size in sizes * 2 * trial_count
    ]
    for name, trials in (suites | {"free space": free_space_trials}).items():
        print_row(name, len(trials), sum(len(find_jammers(trial.reports)) > 1 for trial in trials))


def report_powder(directory: Path) -> None:
    """Evaluate on about 21 fixed receivers with unknown gains and noise floors."""
    with (directory / "truth.csv").open("rb") as stream:
        in_grid_test = read_csv(stream, ("case",), {}).parse_numbers("grid_test") == 1
    trials = [
        trial
        for trial, is_test in zip(read_trials(directory).values(), in_grid_test, strict=True)
        if is_test
    ]
    results = [find_jammers(trial.reports) for trial in trials]
    estimates = [jammers[0].estimate for jammers in results]
    print_row("powder", "samples", "median / RMSE, m", "notes", header=True)
    for method in BASELINES:
        print_row(
            f"grid split, {method}",
            len(trials),
            format_errors((locate(trial.reports, method).point for trial in trials), trials),
            "",
        )
    no_jammer_fraction = np.mean([estimate.status == "no_jammer" for estimate in estimates])
    split_fraction = np.mean([len(jammers) > 1 for jammers in results])
    notes = (
        f"coverage {format_coverage(estimates, trials)}; "
        f"{no_jammer_fraction:.0%} `no_jammer`; {split_fraction:.1%} split"
    )
    print_row(
        "grid split, default",
        len(trials),
        format_errors((estimate.point for estimate in estimates), trials),
        notes,
    )

    pairs = list(read_trials(directory, "two_tx_").values())
    results = [find_jammers(trial.reports) for trial in pairs]
    points = [np.array(jammers[0].estimate.point) for jammers in results]
    nearer = [
        trial._replace(jammer_m=trial.jammer_m[compute_distances(trial.jammer_m, point).argmin()])
        for trial, point in zip(pairs, points, strict=True)
    ]
    notes = f"to the nearer one; {np.mean([len(jammers) > 1 for jammers in results]):.1%} split"
    print_row("two transmitters", len(pairs), format_errors(points, nearer), notes)

    unjammed_groups = read_groups([str(directory / "no_tx_obs.csv")], "case").values()
    no_jammer_fraction = np.mean(
        [locate(columns).status == "no_jammer" for columns in unjammed_groups]
    )
    print_row("no transmitter", len(unjammed_groups), "", f"{no_jammer_fraction:.0%} `no_jammer`")


def _measure_cpu_ms(solve: Callable[[], object]) -> float:
    start_s = time.process_time()
    solve()
    return (time.process_time() - start_s) * 1e3


def report_speed(suites: dict[str, list[Trial]], rng: Generator) -> None:
    columns = "reports", "apbm-blind", "default", "ratio", "find_jammers"
    print_row("median CPU ms a solve", *columns, header=True)
    solvers = partial(locate, method=apbm.ESTIMATORS["apbm-blind"]), locate, find_jammers
    sizes = 10, 30, 10_000, 100_000, 1_000_000
    # The density stays that of the paper, so that the reports stay separate observations.
    free_space_trials = {
        size: [
            generate_free_space_trial(rng, size, 10 * max(size, 10_000) ** 0.5).add_noise(rng, 1.0)
        ]
        * 15
        for size in sizes
    }
    for name, trials in [
        *suites.items(),
        *(("free space", trials) for trials in free_space_trials.values()),
    ]:
        # Interleaved, so that a change in machine load affects all solvers equally.
        times_ms = [
            [_measure_cpu_ms(partial(solve, trial.reports)) for solve in solvers]
            for trial in trials[:15]
        ]
        apbm_ms, locate_ms, search_ms = np.median(times_ms, axis=0)
        print_row(
            name,
            f"{len(trials[0].rss_db):,}",
            f"{apbm_ms:.0f}",
            f"{locate_ms:.1f}",
            f"{apbm_ms / locate_ms:.1f}",
            f"{search_ms:.1f}",
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--draws", type=int, default=12, help="report sets drawn for each jammer")
    parser.add_argument(
        "--only", choices=["accuracy", "robustness", "open-sky", "several", "powder", "speed"]
    )
    args = parser.parse_args()
    torch.set_num_threads(1)
    directory = get_recordings_directory() / "rss"
    if not directory.is_dir():
        parser.error(f"no measurements in {directory}; set JAMEDGE_DATA")
    suites = build_suites(directory, np.random.default_rng(0), args.draws)
    parts: dict[str, Callable[[Generator], None]] = {
        "accuracy": lambda _: report_accuracy(suites),
        "robustness": lambda rng: report_robustness(suites, rng),
        "open-sky": lambda rng: report_free_space(rng, 15 * args.draws),
        "several": lambda rng: report_separation(directory, suites, rng, 4 * args.draws),
        "powder": lambda _: report_powder(directory / "powder"),
        "speed": lambda rng: report_speed(suites, rng),
    }
    for name in [args.only] if args.only else parts:
        parts[name](np.random.default_rng(1))


if __name__ == "__main__":
    main()
