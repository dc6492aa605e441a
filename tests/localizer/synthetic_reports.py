"""Simulated reports, as columns."""

from datetime import UTC, datetime

import numpy as np

from jamedge import Report

START_S = 1_725_971_400


def simulate_levels(xy, jammer, rng, sigma_db=2.0, p0_db=-40.0, exponent=2.0):
    range_m = np.maximum(np.linalg.norm(xy - np.asarray(jammer), axis=-1), 1)
    return p0_db - 10 * exponent * np.log10(range_m) + rng.normal(0, sigma_db, len(xy))


def create_table(xy, rss_db, **columns):
    return {"x_m": xy[:, 0], "y_m": xy[:, 1], "rss_db": rss_db, **columns}


def simulate_reports(count, jammer, rng, half_width_m=500, **field):
    xy = rng.uniform(-half_width_m, half_width_m, (count, 2))
    return create_table(xy, simulate_levels(xy, jammer, rng, **field))


def simulate_obstructed_reports(count, jammer, rng):
    """Attenuate 40% of the reports as a wall would, so that path loss alone does not fit."""
    reports = simulate_reports(count, jammer, rng)
    reports["rss_db"] -= rng.uniform(10, 40, count) * (rng.random(count) < 0.4)
    return reports


def simulate_parked_fleet(xy, seconds, get_levels, rng, gain_db=2.0):
    """Return the reports of parked devices, which report `get_levels(second)` in `seconds`."""
    names, gains = [f"d{i}" for i in range(len(xy))], rng.normal(0, gain_db, len(xy))
    tables = (
        create_table(
            xy, get_levels(second) + gains, device=names, time=np.full(len(xy), START_S + second)
        )
        for second in seconds
    )
    return concatenate_tables(*tables)


def create_report(device, lat, lon, rss_db, **fields):
    return Report(
        time=datetime.fromtimestamp(START_S, UTC),
        device=device,
        band="L1",
        lat=lat,
        lon=lon,
        pos_sigma_m=3.0,
        rss_db=rss_db,
        sigma_db=1.0,
        bound="exact",
        jammed=True,
        **fields,
    )


def concatenate_tables(*tables):
    return {name: np.concatenate([table[name] for table in tables]) for name in tables[0]}


def sum_levels_db(*levels_db):
    return 10 * np.log10(sum(10 ** (level / 10) for level in levels_db))


def compute_error_m(estimate, jammer):
    return float(np.hypot(*(np.array(estimate.point) - jammer)))


def format_csv(columns, separator=","):
    rows = [columns, *zip(*columns.values(), strict=True)]
    return "".join(separator.join(map(str, row)) + "\n" for row in rows)


def assert_located(jammers, *positions, within_m=30):
    assert len(jammers) == len(positions)
    for position in positions:
        assert min(compute_error_m(jammer.estimate, position) for jammer in jammers) < within_m
