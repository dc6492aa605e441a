"""Traced fields of simulated jammers in streets, on roofs and on campuses."""

from collections.abc import Iterator

import numpy as np
from numpy.random import Generator
from scipy.ndimage import label, uniform_filter

from jamedge.localizer.array_types import Floats
from jamedge.simulate.noise import sample_log_uniform
from jamedge_export.localizer.ray_tracing import FIELD_HALF_CELLS, TracedField, trace_field
from jamedge_export.localizer.town import Town, generate_town

_JAMMERS_PER_TOWN = 8


def generate_street_fields(rng: Generator) -> Iterator[TracedField]:
    while True:
        town = generate_town(rng, 4 * rng.lognormal(-0.05, 0.15), sample_log_uniform(rng, 10, 40))
        areas = label(town.indoor_depth_m <= 0)[0]
        weights = (areas > 0) & (np.bincount(areas.ravel())[areas] > 1500)  # excludes courtyards
        if rng.random() < 0.7:  # on a road, neither against a wall nor in a park
            weights &= np.abs(town.indoor_depth_m + 11.5) < 8.5
        for site in _sample_sites(town, weights * 1.0, rng):
            mast_m = (
                rng.uniform(0.5, 2.5) if rng.random() < 0.85 else sample_log_uniform(rng, 2, 25)
            )
            yield trace_field(site, mast_m, rng, include_roofs=False)


def generate_rooftop_fields(rng: Generator) -> Iterator[TracedField]:
    while True:
        town = generate_town(rng, sample_log_uniform(rng, 2.5, 5), sample_log_uniform(rng, 20, 150))
        # This is highest at the edges and corners of roofs.
        openness = uniform_filter((town.indoor_depth_m <= 0) * 1.0, 7)
        weights = (town.indoor_depth_m > 1) * (0.005 + openness**2)
        for site in _sample_sites(town, weights, rng):
            yield trace_field(site, sample_log_uniform(rng, 2, 16), rng, include_roofs=True)


def generate_campus_fields(rng: Generator) -> Iterator[TracedField]:
    while True:
        town = generate_town(rng, rng.uniform(8, 12), sample_log_uniform(rng, 7, 20), campus=True)
        for site in _sample_sites(town, np.exp(-np.abs(town.indoor_depth_m) / 20), rng):
            on_roof = site.indoor_depth_m[FIELD_HALF_CELLS, FIELD_HALF_CELLS] > 0
            yield trace_field(
                site, sample_log_uniform(rng, 1.5, 8 if on_roof else 12), rng, include_roofs=False
            )


def _sample_sites(town: Town, weights: Floats, rng: Generator) -> Iterator[Town]:
    weights = weights[
        FIELD_HALF_CELLS:-FIELD_HALF_CELLS, FIELD_HALF_CELLS:-FIELD_HALF_CELLS
    ].astype(float)
    if weights.any():
        for cell in rng.choice(weights.size, _JAMMERS_PER_TOWN, p=weights.ravel() / weights.sum()):
            row, column = divmod(int(cell), len(weights))
            yield town.crop_around(
                row + FIELD_HALF_CELLS, column + FIELD_HALF_CELLS, FIELD_HALF_CELLS
            )
