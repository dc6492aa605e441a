"""Merging of reports into observations: one for each device at each position."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from jamedge.localizer.array_types import Floats, Ints, Mask
from jamedge.localizer.inputs.columns import UPPER, ReportColumns
from jamedge.localizer.inputs.grouping import (
    assign_grid_cells,
    compute_group_medians,
    find_median_rows,
    renumber_keys,
)
from jamedge.localizer.inputs.local_frame import compute_distances

MERGE_CELL_M = 10.0  # a device's reports in a cell this wide are one observation
_PARKED_SCATTER_M = 15.0  # of a parked receiver's fixes
_MIN_CLUSTER_REPORTS = 12  # this many unnamed reports in one cell may be one parked device
_MAX_CLUSTERS = 200


@dataclass(frozen=True)
class Observations:
    """Levels at positions in a local plane. A non-detection's `rss_db` is a finite upper bound."""

    xy_m: Floats
    rss_db: Floats
    bound: Ints
    sigma_db: Floats
    pos_sigma_m: Floats
    device: Ints  # numbered from 0; each unnamed observation is a separate device

    def __len__(self) -> int:
        return len(self.rss_db)

    def __getitem__(self, rows: Mask | Ints) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows  # `take` is much faster
        return type(self)(*(values.T.take(indices, axis=-1).T for values in vars(self).values()))

    @property
    def detected(self) -> Mask:
        detected: Mask = self.bound != UPPER
        return detected

    @property
    def detecting_device_count(self) -> int:
        return int(np.count_nonzero(np.bincount(self.device[self.detected])))


def merge_reports(columns: ReportColumns, xy_m: Floats) -> Observations:
    """Merge each device's reports by their positions `xy_m`. `columns` must have a detection."""
    detected = columns.detected
    limit_db = estimate_detection_limit_db(columns.rss_db[detected])
    rss_db = np.where(columns.rss_db == -np.inf, limit_db, columns.rss_db)
    device = renumber_keys(columns.device) - (columns.device.min() < 0)
    device = _identify_parked_devices(xy_m, device)
    group = _assign_merge_groups(xy_m, device, columns.pos_sigma_m)
    keep = np.bincount(group)[group] == 1
    if not keep.all():
        rows = np.flatnonzero(~keep)
        group = renumber_keys(group[rows])
        # A jammer can be off, so a group with any detection ignores its non-detections.
        included = detected[rows] | (np.bincount(group, detected[rows]) == 0)[group]
        rows, group = rows[included], group[included]
        median_rows = rows[find_median_rows(group, rss_db[rows])]
        keep[median_rows] = True
        xy_m = xy_m.copy("F")
        for axis in xy_m.T:
            axis[median_rows] = np.bincount(group, axis[rows]) / np.bincount(group)
    if device.min() < 0:
        device = np.where(device < 0, device.max() + np.cumsum(device < 0), device)
    bound, sigma_db, pos_sigma_m = columns.bound, columns.sigma_db, columns.pos_sigma_m
    return Observations(xy_m, rss_db, bound, sigma_db, pos_sigma_m, device)[keep]


def compute_effective_rss_db(observations: Observations) -> Floats:
    """Return `rss_db` for ranking: 6 dB lower for an upper bound, 3 dB higher for a lower bound."""
    bound = observations.bound
    return observations.rss_db + np.where(bound == UPPER, -6.0, 3.0 * bound)


def estimate_detection_limit_db(detected_db: Floats) -> float:
    """Return the bound that replaces -inf: a low quantile of `detected_db`, less a typical gap."""
    rank = len(detected_db) // 16  # a few faulty devices may report far too little
    low_db = np.partition(detected_db, rank)[rank]
    return float(low_db - min(3.0, 20 / len(detected_db)))


def _identify_parked_devices(xy_m: Floats, device: Ints) -> Ints:
    """Assign a device number to each isolated cluster of unnamed reports."""
    rows = np.flatnonzero(device < 0)
    if len(rows) < _MIN_CLUSTER_REPORTS:
        return device
    xy_m = xy_m if len(rows) == len(xy_m) else xy_m.T.take(rows, 1).T
    cell = assign_grid_cells(xy_m, MERGE_CELL_M)
    counts = np.bincount(cell)
    dense_cells = np.flatnonzero(counts >= _MIN_CLUSTER_REPORTS)
    device, rejected_count = device.copy(), 0
    for i in dense_cells[np.argsort(-counts[dense_cells], kind="stable")][:_MAX_CLUSTERS]:
        cluster = np.flatnonzero(cell == i)
        if device[rows[cluster]].max() >= 0:
            continue
        centre_m, outer_m = xy_m[cluster].mean(axis=0), 3 * _PARKED_SCATTER_M
        west_m, east_m = centre_m[0] - outer_m, centre_m[0] + outer_m
        strip = np.flatnonzero((xy_m[:, 0] > west_m) & (xy_m[:, 0] < east_m))
        range_m = compute_distances(xy_m[strip], centre_m)
        if np.sum(range_m < _PARKED_SCATTER_M) > 0.7 * np.sum(range_m < outer_m):
            device[rows[strip[range_m < 1.5 * _PARKED_SCATTER_M]]] = device.max() + 1
        elif (rejected_count := rejected_count + 1) > 3:  # the reports are dense, not clustered
            break
    return device


def _assign_merge_groups(xy_m: Floats, device: Ints, pos_sigma_m: Floats) -> Ints:
    """Return a number for each report's pair of device and position."""
    named = device >= 0
    if named.any():
        device = renumber_keys(device)
        median_m = np.column_stack([compute_group_medians(device, axis) for axis in xy_m.T])[device]
        scatter_m = np.clip(2 * pos_sigma_m, _PARKED_SCATTER_M, 3 * _PARKED_SCATTER_M)
        deviation = compute_distances(xy_m, median_m) / scatter_m
        parked = np.bincount(device, deviation < 1) > 0.5 * np.bincount(device)
        near_median = parked[device] & (deviation < 2)
        xy_m = np.where((named & near_median)[:, None], median_m, xy_m)
    cell = assign_grid_cells(xy_m, MERGE_CELL_M)
    other_count = np.bincount(cell)[cell] - 1
    sparse = np.flatnonzero(~named & (other_count > 0) & (other_count < _MIN_CLUSTER_REPORTS - 1))
    if len(sparse):  # these are merged only if they repeat a position
        cell[sparse] = len(cell) + assign_grid_cells(xy_m.T.take(sparse, 1).T, 0.05)
    return renumber_keys(cell * (device.max() + 1) + device) if named.any() else cell
