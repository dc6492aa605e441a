"""Redraw Figures 4 and 5 of Nardin et al. (2023): RMSE against INR, in free space and a city."""

import argparse
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from matplotlib.figure import Figure
from numpy.random import Generator
from tqdm import tqdm

from jamedge.localizer import locate
from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.baselines import estimate_mle
from jamedge.localizer.pathloss import cramer_rao_m2
from jamedge_export.localizer import apbm
from jamedge_export.localizer.trials import (
    P0_DB,
    Trial,
    convert_inr_to_sigma_db,
    generate_free_space_trial,
    read_trials,
    stack_strongest,
)

INRS_DB = 0, 10, 20, 30


def compute_rmse_m(trials: list[Trial], sigma_db: float) -> dict[str, Floats]:
    """Return each method's RMSE by axis (equation 29). P0 is 10 dBW, as in the paper."""
    xy_m, rss_db = stack_strongest(trials)
    truth_m = np.array([trial.jammer_m for trial in trials])
    estimates = {
        "MLE": [estimate_mle(trial.xy_m, trial.rss_db, P0_DB).point_estimate_m for trial in trials],
        "APBM": apbm.fit_apbm(xy_m, rss_db, P0_DB),
        "APBM, P0-blind": apbm.fit_apbm_blind(xy_m, rss_db),
        "PL only": apbm.fit_pl_only(xy_m, rss_db, P0_DB),
        "NN only": apbm.fit_nn_only(xy_m, rss_db),
        "strongest receiver": xy_m[:, 0],
        "weighted centroid": [locate(trial.reports, "centroid").point for trial in trials],
        "jamedge default": [locate(trial.reports).point for trial in trials],
    }
    squared_errors = {name: (np.array(points) - truth_m) ** 2 for name, points in estimates.items()}
    for name, layouts in (
        ("CRB, 15 strongest", xy_m),
        ("CRB, all reports", [trial.xy_m for trial in trials]),
    ):
        bounds = [cramer_rao_m2(*pair, sigma_db) for pair in zip(layouts, truth_m, strict=True)]
        squared_errors[name] = np.diagonal(bounds, axis1=1, axis2=2)
    return {name: np.sqrt(values.mean(axis=0)) for name, values in squared_errors.items()}


def draw_figure(
    path: Path, title: str, generate_trial: Callable[[Generator], Trial], trial_count: int
) -> None:
    rng, points = np.random.default_rng(0), []
    for inr_db in tqdm(INRS_DB, title, disable=None):
        sigma_db = convert_inr_to_sigma_db(inr_db)
        trials = [generate_trial(rng).add_noise(rng, sigma_db) for _ in range(trial_count)]
        points.append(compute_rmse_m(trials, sigma_db))
    figure = Figure((11, 4.6), layout="constrained")
    figure.suptitle(f"{title}, {trial_count} trials a point")
    panels = figure.subplots(1, 2, sharey=True)
    print(f"{title}: RMSE in metres at INR {', '.join(map(str, INRS_DB))} dB")
    for name in points[0]:
        curve_m = np.array([point[name] for point in points])
        print(f"  {name:20}", *(f"{value:7.2f}" for value in np.hypot(*curve_m.T)))
        style = ("k--" if "15" in name else "k:") if "CRB" in name else ".-"
        for panel, values_m in zip(panels, curve_m.T, strict=True):
            panel.semilogy(INRS_DB, values_m, style, label=name, lw=3 if "default" in name else 1.2)
    for panel, axis in zip(panels, "xy", strict=True):
        panel.set(xlabel="INR (dB)", ylabel=f"RMSE in {axis} (m)")
        panel.grid(alpha=0.3)
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside right center")
    figure.savefig(path, dpi=90)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "field", type=Path, help="a directory with the ray-traced obs.csv and truth.csv"
    )
    parser.add_argument(
        "--out", type=Path, default=Path(), help="the output directory for the figures"
    )
    parser.add_argument("--trials", type=int, default=100, help="the number of trials at each INR")
    args = parser.parse_args(argv)
    if not (args.field / "obs.csv").is_file():
        parser.error(f"no obs.csv in {args.field}")
    torch.set_num_threads(1)
    traced_trial = next(iter(read_trials(args.field).values()))
    args.out.mkdir(parents=True, exist_ok=True)
    draw_figure(
        args.out / "localizer-figure4.png", "Free space", generate_free_space_trial, args.trials
    )
    draw_figure(
        args.out / "localizer-figure5.png", "Ray-traced city", lambda _: traced_trial, args.trials
    )


if __name__ == "__main__":
    main()
