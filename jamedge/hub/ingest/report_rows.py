"""Conversion of reports to database rows, with plausibility flags."""

from collections.abc import Sequence
from statistics import median
from typing import Any, NamedTuple

from jamedge.core.epoch import is_on_earth
from jamedge.core.report import Report
from jamedge.hub.storage.grid import SLOT_S, compute_cell, compute_distance_m, get_unpositioned_cell

MAX_FUTURE_S = 600
MAX_AGE_S = 15 * 365 * 86400  # a GPS week rollover, 19.6 years, is beyond this
MAX_SPEED_MPS = 400.0  # an airliner with a strong tailwind
_JUMP_TOLERANCE_M = 3000.0  # more than the privacy grid can move a position
_MIN_JUMP_EXTENT_DEG = 0.01  # a track with a smaller extent is within the tolerance


class ReportRow(NamedTuple):
    """One row of the table `reports`."""

    device_id: int
    boot_id: int
    sequence: int
    revision: int
    slot: int
    cell: int
    flag: str | None
    received_s: int
    time_s: int | None
    band: str
    lat: float | None
    lon: float | None
    pos_sigma_m: float | None
    i0_n0_db: float
    sigma_db: float
    bound: str
    jammed: int  # 0 or 1, which SQLite binds several times faster than a bool
    onset: int


def build_report_rows(reports: Sequence[Report], device_id: int, now_s: int) -> list[ReportRow]:
    """Convert one packet's reports. The result does not depend on other packets or their order."""
    rows = []
    unpositioned_cell = get_unpositioned_cell(device_id)
    for report in reports:
        time, lat, lon = report.time, report.lat, report.lon
        time_s = None if time is None else int(time.timestamp())
        flag, cell = None, unpositioned_cell
        if time_s is None or not -MAX_AGE_S <= time_s - now_s <= MAX_FUTURE_S:
            flag, slot = "time", now_s // SLOT_S
        else:
            slot = time_s // SLOT_S
            if lat is not None and lon is not None:
                if is_on_earth(lat, lon) and (lat or lon):
                    cell = compute_cell(lat, lon)
                else:
                    flag = "position"
        values = (  # in field order, because keyword arguments are slow on this path
            device_id,
            report.boot_id,
            report.sequence,
            report.revision,
            slot,
            cell,
            flag,
            now_s,
            time_s,
            report.band,
            lat,
            lon,
            report.pos_sigma_m,
            report.i0_n0_db,
            report.sigma_db,
            report.bound,
            +report.jammed,
            +report.onset,
        )
        rows.append(ReportRow._make(values))
    return _flag_position_jumps(rows)


def _flag_position_jumps(rows: list[ReportRow]) -> list[ReportRow]:
    """Flag positions that are unreachable at `MAX_SPEED_MPS` from the packet's median position."""
    positioned: list[Any] = [row for row in rows if row.cell >= 0]
    if len(positioned) < 3:
        return rows
    lats, lons = [row.lat for row in positioned], [row.lon for row in positioned]
    if max(lats) - min(lats) + max(lons) - min(lons) < _MIN_JUMP_EXTENT_DEG:
        return rows
    lat, lon = median(lats), median(lons)
    reference = min(positioned, key=lambda row: abs(row.lat - lat) + abs(row.lon - lon))

    def is_jump(row: Any) -> bool:
        limit_m = _JUMP_TOLERANCE_M + 3 * ((row.pos_sigma_m or 0) + (reference.pos_sigma_m or 0))
        limit_m += MAX_SPEED_MPS * abs(row.time_s - reference.time_s)
        distance_m = compute_distance_m((row.lat, row.lon), (reference.lat, reference.lon))
        return bool(distance_m > limit_m)

    cell = get_unpositioned_cell(reference.device_id)
    return [
        row._replace(flag="position", cell=cell) if row.cell >= 0 and is_jump(row) else row
        for row in rows
    ]
