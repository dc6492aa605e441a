"""Calibration of device gains from the positions where routes cross."""

from dataclasses import replace

import numpy as np

from jamedge.localizer.inputs.columns import EXACT
from jamedge.localizer.inputs.grouping import (
    assign_grid_cells,
    compute_group_medians,
    renumber_keys,
)
from jamedge.localizer.inputs.observations import Observations

_CROSSING_CELL_M = 30.0  # the field is assumed constant within a cell this wide
_GAIN_PRIOR_WEIGHT = 0.5  # of a zero gain, in crossings


def calibrate_device_gains(observations: Observations) -> Observations:
    """Subtract each device's gain, estimated from level differences in cells that devices share."""
    rows = np.flatnonzero(observations.bound == EXACT)
    detection_count = np.count_nonzero(observations.detected)
    if not len(rows) or observations.detecting_device_count == detection_count:
        return observations
    row_device = renumber_keys(observations.device)
    device_count = int(row_device.max()) + 1
    cell = assign_grid_cells(observations.xy_m[rows], _CROSSING_CELL_M)
    pair_keys, pair = np.unique(cell * device_count + row_device[rows], return_inverse=True)
    level_db = compute_group_medians(pair, observations.rss_db[rows])
    cell, device = np.divmod(pair_keys, device_count)
    shared = np.bincount(cell)[cell] > 1
    if not shared.any():
        return observations
    cell, device, level_db = renumber_keys(cell[shared]), device[shared], level_db[shared]
    devices_in_cell, crossings = np.bincount(cell), np.bincount(device, minlength=device_count)
    gain_db = np.zeros(device_count)
    for _ in range(30):
        field_db = np.bincount(cell, level_db - gain_db[device]) / devices_in_cell
        excess_db = np.bincount(device, level_db - field_db[cell], device_count)
        gain_db = excess_db / (crossings + _GAIN_PRIOR_WEIGHT)
        gain_db[crossings > 0] -= np.median(gain_db[crossings > 0])
    return replace(observations, rss_db=observations.rss_db - gain_db[row_device])
