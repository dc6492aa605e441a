"""The true level at each receiver position, for a jammer at the origin."""

import numpy as np
from numpy.random import Generator

from jamedge.localizer.array_types import Floats
from jamedge.localizer.pathloss import predict_rss_db
from jamedge.simulate.noise import sample_log_uniform
from jamedge_export.localizer.random_field import sample_random_field
from jamedge_export.localizer.ray_tracing import (
    FIELD_HALF_CELLS,
    RECEIVER_HEIGHT_M,
    TracedField,
    compute_reflectance,
    get_raster_indices,
)


def _compute_two_ray_db(range_m: Floats, height_difference_m: Floats, rng: Generator) -> Floats:
    """Return the free-space gain, in 75% of calls with the reflection from the ground or roof."""
    gain = 1 / (range_m**2 + height_difference_m**2 + 0.5)
    if rng.random() < 0.75:
        image_m = np.maximum(height_difference_m + 2 * RECEIVER_HEIGHT_M, 0)
        reflected_path_m = np.hypot(range_m, image_m)
        power_fraction = compute_reflectance(
            image_m / reflected_path_m, rng.uniform(4, 15), ground=True
        )
        gain += (
            power_fraction
            * (height_difference_m > -RECEIVER_HEIGHT_M)
            / (reflected_path_m**2 + 0.5)
        )
    level_db: Floats = 10 * np.log10(gain)
    return level_db


def _compute_diffraction(detour_m: Floats, wavelength_m: float) -> Floats:
    """Return the fraction of power diffracted over a knife edge."""
    power_fraction: Floats = (detour_m > 0) / (4 + 8 * np.pi**2 * detour_m / wavelength_m)
    return power_fraction


def simulate_street_levels(field: TracedField, xy_m: Floats, rng: Generator) -> Floats:
    cell = get_raster_indices(xy_m / field.town.cell_m)
    direct, reflected, scattered = field.direct[cell], field.reflected[cell], field.scattered[cell]
    height_difference_m, detour_m = field.height_difference_m[cell], field.detour_m[cell]
    depth_m = field.depth_m[cell]
    height_difference_m = (
        height_difference_m + field.town.surface_m[cell] - field.town.ground_m[cell]
    )
    range_m = np.hypot(*xy_m.T)

    penetration_loss_db = rng.uniform(8, 30) + rng.uniform(10, 40) * (1 - np.exp(-depth_m / 60))
    penetration_loss_db += 6 * sample_random_field(xy_m, 30, rng) + (rng.random() < 0.5) * 200
    gain = direct + reflected + 10 ** (-penetration_loss_db / 10)
    if rng.random() < 0.7:
        gain += scattered * 10 ** (rng.normal(0, 0.4, len(xy_m)) - rng.uniform(1.5, 4))
        gain += _compute_diffraction(detour_m, 0.19) * (rng.random() < 0.3) / (1 + depth_m / 10)
    if rng.random() < 0.25:  # coherent sum of the paths
        diffuse_power = np.maximum(gain - direct, 0) + direct * rng.uniform(0, 0.3)
        noise = rng.standard_normal((2, len(xy_m))) * np.sqrt(diffuse_power / 2)
        gain = (np.sqrt(direct) + noise[0]) ** 2 + noise[1] ** 2
    rss_db = 10 * np.log10(gain + 1e-30) + _compute_two_ray_db(range_m, height_difference_m, rng)
    if rng.random() < 0.25:  # cars, trees and people
        rss_db -= rng.uniform(0, 15) * np.log10(1 + range_m / sample_log_uniform(rng, 5, 100))
        rss_db += _sample_shadowing_db(xy_m, rng.uniform(0, 4), (5, 60), rng)
    return np.where(gain < 1e-9, -np.inf, rss_db)


def simulate_rooftop_levels(field: TracedField, xy_m: Floats, rng: Generator) -> Floats:
    cell = get_raster_indices(xy_m / field.town.cell_m)
    direct, reflected, scattered = field.direct[cell], field.reflected[cell], field.scattered[cell]
    height_difference_m, detour_m = field.height_difference_m[cell], field.detour_m[cell]
    gain = direct + reflected + _compute_diffraction(detour_m, 0.19) * (rng.random() < 0.5)
    gain += max(rng.uniform(-2, 2), 0) * np.sqrt(direct * reflected)  # partly coherent
    gain += scattered * 10 ** (rng.normal(0, 0.4, len(xy_m)) - rng.uniform(1.5, 4))
    range_m = np.hypot(*xy_m.T)
    if rng.random() < 0.6:  # directional gain from roof structures too small to trace
        bearing = xy_m / (range_m[:, None] + sample_log_uniform(rng, 10, 60))
        amplitude = rng.uniform(0, 2) * np.exp(sample_random_field(bearing, 1, rng))
        gain *= 1 + amplitude * (bearing**2).sum(axis=1)
    rss_db = 10 * np.log10(gain + 1e-30) + _compute_two_ray_db(range_m, height_difference_m, rng)
    rss_db += _sample_shadowing_db(xy_m, rng.uniform(0, 4) * (rng.random() < 0.2), (3, 40), rng)
    return np.where(gain < 1e-9, -np.inf, rss_db)


def simulate_campus_levels(field: TracedField, xy_m: Floats, rng: Generator) -> Floats:
    """Add random shadowing to the traced field, including shadows radial to the jammer."""
    cell = get_raster_indices(xy_m / field.town.cell_m)
    direct, reflected, scattered = field.direct[cell], field.reflected[cell], field.scattered[cell]
    height_difference_m, detour_m = field.height_difference_m[cell], field.detour_m[cell]
    range_m = np.hypot(*xy_m.T)
    gain = direct + reflected * rng.uniform(0.1, 1) + scattered * sample_log_uniform(rng, 0.01, 0.2)
    gain += _compute_diffraction(detour_m, sample_log_uniform(rng, 0.19, 1.5))
    rss_db = 10 * np.log10(gain + 1e-9) + _compute_two_ray_db(range_m, height_difference_m, rng)
    centre = FIELD_HALF_CELLS, FIELD_HALF_CELLS
    height_m = max(field.height_difference_m[centre], 0) + field.town.surface_m[centre]
    height_m -= field.town.ground_m[centre] - RECEIVER_HEIGHT_M
    breakpoint_m = sample_log_uniform(rng, 20, 150) * (1 + height_m / 8)  # foliage and ground loss
    rss_db -= rng.uniform(3, 11) * np.log10(1 + (range_m / breakpoint_m) ** 2)
    rss_db += _sample_shadowing_db(xy_m, rng.uniform(1, 5), (25, 400), rng)
    rss_db += _sample_shadowing_db(xy_m / range_m[:, None], rng.uniform(0, 4), (0.6, 2), rng)
    return _apply_fading(rss_db, rng)


def simulate_terrain_levels(xy_m: Floats, rng: Generator, *, free_space: bool) -> Floats:
    """Return path loss, with correlated shadowing as on a hilly campus unless `free_space`."""
    if free_space:
        return predict_rss_db(xy_m, np.zeros(2), 0, rng.uniform(1.9, 2.6))
    range_m = np.hypot(*xy_m.T).clip(1e-9)
    height_m = rng.uniform(0.5, 2) if rng.random() < 0.4 else sample_log_uniform(rng, 3, 60)
    slant_m = np.hypot(range_m, height_m)
    breakpoint_m = sample_log_uniform(rng, 10, 120) * (1 + height_m / 8)
    excess_loss_db = rng.triangular(0, 11, 16) * np.log10(1 + (slant_m / breakpoint_m) ** 2)
    rss_db = -20 * np.log10(slant_m) - excess_loss_db
    if rng.random() < 0.5:  # below the jammer: its antenna's null, and its roof's shadow
        rss_db -= rng.uniform(0, 30) / (1 + (range_m / height_m / rng.uniform(0.5, 4)) ** 2)
    clutter = range_m / (range_m + sample_log_uniform(rng, 3, 100))
    bearing = xy_m / range_m[:, None]
    rss_db += _sample_shadowing_db(xy_m, rng.uniform(1, 6) * clutter, (25, 400), rng)
    outward = np.column_stack([bearing, np.log(range_m + 20) * rng.uniform(0, 0.6)])
    rss_db += _sample_shadowing_db(outward, rng.uniform(0, 7), (0.3, 1.5), rng)
    if rng.random() < 0.3:  # the jammer is against a wall
        rear_alignment = bearing @ rng.normal(0, 3, 2) - rng.uniform(0, 2)
        rss_db -= rng.uniform(0, 10) * np.tanh(rear_alignment)
    return _apply_fading(rss_db, rng)


def _sample_shadowing_db(
    points: Floats, sigma_db: Floats | float, length_range: tuple[float, float], rng: Generator
) -> Floats:
    """Sample shadowing whose correlation length is log-uniform in `length_range`."""
    return sigma_db * sample_random_field(points, sample_log_uniform(rng, *length_range), rng)


def _apply_fading(rss_db: Floats, rng: Generator) -> Floats:
    """Add fading of a random depth, from none to nearly Rayleigh."""
    scale_db = rng.random() ** 0.5 * 9
    faded_db: Floats = rss_db + scale_db * np.log10(rng.exponential(size=len(rss_db)))
    return faded_db
