"""Trials with a known jammer, from the public measurements in `rss/` and from free space.

They are used only for evaluation, never for training.
"""

import math
from collections.abc import Iterable, Iterator
from itertools import combinations, permutations
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from jamedge.core.csv_reader import factorize, read_csv
from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.baselines import select_strongest
from jamedge.localizer.inputs.files import read_groups
from jamedge.localizer.pathloss import predict_rss_db, sum_powers_db

P0_DB = 10.0  # the paper's jammer
_TRIAL_REPORT_COUNT = 500  # on `cities` and `powder-crowd`
_CITY_DETECTION_LIMIT_DB = -120.0


class Trial(NamedTuple):
    xy_m: Floats
    rss_db: Floats
    jammer_m: Floats

    @property
    def reports(self) -> dict[str, Floats]:
        return {"x_m": self.xy_m[:, 0], "y_m": self.xy_m[:, 1], "rss_db": self.rss_db}

    def add_noise(self, rng: Generator, sigma_db: float, pos_sigma_m: float = 0.0) -> "Trial":
        xy_m = self.xy_m + rng.normal(0, pos_sigma_m, self.xy_m.shape)
        return Trial(xy_m, self.rss_db + rng.normal(0, sigma_db, len(xy_m)), self.jammer_m)

    def sample_reports(self, rng: Generator, report_count: int = _TRIAL_REPORT_COUNT) -> "Trial":
        rows = rng.permutation(len(self.rss_db))[:report_count]
        return Trial(self.xy_m[rows], self.rss_db[rows], self.jammer_m)


def stack_strongest(trials: Iterable[Trial]) -> tuple[Floats, Floats]:
    """Return each trial's strongest positions and levels, stacked for the batched methods."""
    selections = (select_strongest(trial.xy_m, trial.rss_db) for trial in trials)
    positions_m, levels_db = zip(*selections, strict=True)
    return np.array(positions_m), np.array(levels_db)


def convert_inr_to_sigma_db(inr_db: float) -> float:
    """The paper defines the INR as 10 log10(P0 / sigma^2)."""
    return float(10 ** ((P0_DB - inr_db) / 20))


def generate_free_space_trial(
    rng: Generator, report_count: int = 10_000, side_m: float = 1000.0
) -> Trial:
    """Return a noiseless trial in the paper's square kilometre."""
    xy_m, jammer_m = rng.uniform(0, side_m, (report_count, 2)), rng.uniform(0.25, 0.75, 2) * side_m
    return Trial(xy_m, predict_rss_db(xy_m, jammer_m, P0_DB), jammer_m)


def generate_two_jammer_trial(
    rng: Generator, report_count: int, separation_m: float, power_difference_db: float
) -> Trial:
    """Return a noiseless free-space trial whose `jammer_m` has a row for each jammer."""
    xy_m = rng.uniform(-500, 500, (report_count, 2))
    jammers_m = np.array([[-0.5, 0], [0.5, 0]]) * separation_m
    levels_db = predict_rss_db(xy_m, jammers_m[:, None], P0_DB) - [[0], [power_difference_db]]
    return Trial(xy_m, sum_powers_db(levels_db), jammers_m)


def _read_transmitter_positions(path: Path) -> dict[str, Floats]:
    """Return, for each case, an array with a row for each transmitter."""
    with path.open("rb") as stream:
        table = read_csv(stream, ("case", "x_m", "y_m"), {})
    cases, codes = factorize(table.get_texts("case"))
    xy_m = np.column_stack([table.parse_numbers("x_m"), table.parse_numbers("y_m")])
    return {case: xy_m[codes == code] for code, case in enumerate(cases)}


def read_trials(directory: Path, prefix: str = "") -> dict[str, Trial]:
    truth = _read_transmitter_positions(directory / f"{prefix}truth.csv")
    groups = read_groups([str(directory / f"{prefix}obs.csv")], "case")
    return {
        case: Trial(columns.position, columns.rss_db, truth[case].squeeze())
        for case, columns in groups.items()
    }


def _read_city_fields(directory: Path) -> Iterator[list[Trial]]:
    """Yield, for each city, the whole field of each jammer."""
    for path in sorted(directory.glob("*.npz")):
        with np.load(path) as city:
            street = city["building_height_m"] < 1
            xy_m = np.stack(np.meshgrid(city["x_m"], city["y_m"]), axis=-1)[street]
            fields = zip(city["rss_db"].astype(float), city["jammer_xy_m"], strict=True)
            yield [Trial(xy_m, rss_db[street], jammer_m) for rss_db, jammer_m in fields]


def _sample_street_trial(field: Trial, rng: Generator) -> Trial:
    trial = field.sample_reports(rng).add_noise(rng, 2.0)
    return trial._replace(
        rss_db=np.where(trial.rss_db < _CITY_DETECTION_LIMIT_DB, -np.inf, trial.rss_db)
    )


def _read_powder_sites(directory: Path) -> list[Trial]:
    return [
        trial
        for case, trial in read_trials(directory / "powder-crowd").items()
        if case.endswith("_07")
    ]


def build_suites(directory: Path, rng: Generator, draws_per_jammer: int) -> dict[str, list[Trial]]:
    """Return the trials for each of the four rows of the accuracy table."""
    chicago = list(read_trials(directory / "chicago").values()) * -(-draws_per_jammer // 4)
    cities = _read_city_fields(directory / "cities")
    return {
        "chicago": [trial.add_noise(rng, 1.0) for trial in chicago],
        "chicago, 10 m position noise": [trial.add_noise(rng, 1.0, 10.0) for trial in chicago],
        "cities": [
            _sample_street_trial(field, rng) for city in cities for field in city * draws_per_jammer
        ],
        "powder-crowd": [
            trial.sample_reports(rng) for trial in _read_powder_sites(directory) * draws_per_jammer
        ],
    }


def build_two_jammer_suites(directory: Path, rng: Generator) -> dict[str, list[Trial]]:
    """Superpose every pair of fields of one area. `jammer_m` has a row for each jammer."""
    streets = [
        _sample_street_trial(
            _superpose_fields(first, second._replace(rss_db=second.rss_db - rng.uniform(0, 10))),
            rng,
        )
        for city in _read_city_fields(directory / "cities")
        for first, second in permutations(city, 2)
    ]
    # The receivers are not calibrated, so their noise floors are aligned.
    sites = [
        trial._replace(rss_db=trial.rss_db - np.quantile(trial.rss_db, 0.05))
        for trial in _read_powder_sites(directory)
    ]
    campus = [_superpose_fields(*pair).sample_reports(rng) for pair in combinations(sites, 2)]
    return {
        "cities": streets,
        "powder-crowd": [trial for trial in campus if len(trial.rss_db) == _TRIAL_REPORT_COUNT],
    }


def _superpose_fields(first: Trial, second: Trial) -> Trial:
    """Sum the powers at the positions that both trials have."""
    _, first_rows, second_rows = np.intersect1d(
        first.xy_m @ [1, 1j], second.xy_m @ [1, 1j], return_indices=True
    )
    rss_db = sum_powers_db(np.array([first.rss_db[first_rows], second.rss_db[second_rows]]))
    return Trial(first.xy_m[first_rows], rss_db, np.array([first.jammer_m, second.jammer_m]))


def inject_faults(trial: Trial, rng: Generator, fraction: float = 0.05) -> Trial:
    """Inject, in equal parts: a random level, +30 dB, a non-detection and a wrong position."""
    xy_m, rss_db = trial.xy_m.copy(), trial.rss_db.copy()
    detected_db = rss_db[np.isfinite(rss_db)]
    faulty = rng.permutation(len(rss_db))[: math.ceil(fraction * len(rss_db))]
    random_rows, biased_rows, non_detection_rows, displaced_rows = np.array_split(faulty, 4)
    rss_db[random_rows] = rng.uniform(detected_db.min(), detected_db.max() + 30, len(random_rows))
    rss_db[biased_rows] += 30
    rss_db[non_detection_rows] = -np.inf
    xy_m[displaced_rows] = rng.uniform(xy_m.min(axis=0), xy_m.max(axis=0), (len(displaced_rows), 2))
    return Trial(xy_m, rss_db, trial.jammer_m)


def inject_high_outliers(trial: Trial, rng: Generator, fraction: float = 0.1) -> dict[str, Floats]:
    """Return reports of which `fraction` are 40 dB above the maximum, with `sigma_db` 0.01."""
    outliers = rng.permutation(len(trial.rss_db)) < round(fraction * len(trial.rss_db))
    rss_db = np.where(outliers, trial.rss_db.max() + 40, trial.rss_db)
    return trial.reports | {"rss_db": rss_db, "sigma_db": np.where(outliers, 0.01, 2.0)}
