"""Splitting of reports among jammers, by time, by region and by peak."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from jamedge.localizer.inputs.projected_reports import ProjectedReports
from jamedge.localizer.pathloss import (
    predict_rss_db,
)
from jamedge.localizer.separation.peaks import find_peaks
from jamedge.localizer.separation.two_source_fit import fit_two_sources

_EPISODE_GAP_S = 600.0  # this long without a detection ends an episode
_RADIO_HORIZON_M = 30_000.0  # a jammer on the ground is not detected across a gap this wide


def split_by_time(reports: ProjectedReports) -> Iterator[ProjectedReports]:
    """Yield the episodes. A report with no time belongs to all of them."""
    columns = reports.columns
    detection_s = np.unique(columns.time_s[columns.detected & ~np.isnan(columns.time_s)])
    gaps = np.flatnonzero(np.diff(detection_s) > _EPISODE_GAP_S)
    if not len(gaps):
        yield reports.restrict_to_jamming_interval()
        return
    undated = np.flatnonzero(np.isnan(columns.time_s))
    order = np.argsort(columns.time_s, kind="stable")[: len(columns) - len(undated)]
    boundaries_s = (detection_s[gaps] + detection_s[gaps + 1]) / 2
    for rows in np.split(order, np.searchsorted(columns.time_s[order], boundaries_s)):
        episode = ProjectedReports(columns=columns[np.concatenate([rows, undated])])
        yield episode.restrict_to_jamming_interval()


def split_by_region(reports: ProjectedReports) -> Iterator[ProjectedReports]:
    """Yield connected groups of `_RADIO_HORIZON_M` cells with detections, and their borders."""
    while (detected := reports.columns.detected).any():
        if np.abs(reports.xy_m).max() < _RADIO_HORIZON_M:
            yield reports
            return
        cells = np.rint(reports.xy_m / _RADIO_HORIZON_M) @ [1, 1j]
        detection_cells, region, queue = set(np.unique(cells[detected]).tolist()), {0j}, [0j]
        for cell in queue:
            adjacent = {cell + complex(x, y) for x in (-1, 0, 1) for y in (-1, 0, 1)} - region
            region |= adjacent
            queue += adjacent & detection_cells
        inside = np.isin(cells, list(region))
        yield reports[inside]
        reports = reports[~inside]


def split_by_peak(reports: ProjectedReports) -> list[ProjectedReports]:
    """Assign each report to the jammer that is strongest there. The strongest jammer is first."""
    peaks = find_peaks(reports.observations)
    sources = fit_two_sources(reports.observations) if len(peaks) <= 2 else None
    if not sources and len(peaks) < 2:
        return [reports]
    columns, xy_m = reports.columns, reports.xy_m
    if sources:
        powers = sources.predict_powers(xy_m)
        assignment = powers.argmax(axis=0)
        other_source_db = 10 * np.log10(powers.sum(axis=0) / powers.max(axis=0))
        columns = replace(columns, rss_db=columns.rss_db - other_source_db)
    else:
        levels_db = [predict_rss_db(xy_m, peak.xy_m, peak.p0_db) for peak in peaks]
        assignment = np.argmax(levels_db, axis=0)
    parts = [columns[assignment == i] for i in range(assignment.max() + 1)]
    return [ProjectedReports(columns=part) for part in parts if part.detected.any()]
