"""Queries for an incident's reports: its jammed reports, and the non-detections around them."""

from collections.abc import Sequence
from typing import Any

from sqlalchemy import ColumnElement, Connection, Select, and_, func, select

from jamedge.hub.storage.database import build_in_clause
from jamedge.hub.storage.grid import get_neighbourhood
from jamedge.hub.storage.schema import devices, report_aggregates, reports

_MEASUREMENTS = ("time_s", "band", "lat", "lon", "pos_sigma_m", "i0_n0_db", "sigma_db", "bound")
_SELECT_MEASUREMENTS = select(  # `_read_rows` indexes the first three columns, for speed
    *reports.c["slot", "cell", "jammed", *_MEASUREMENTS], devices.c.name.label("device")
).join_from(reports, devices, reports.c.device_id == devices.c.id)
SELECT_REPORTS = _SELECT_MEASUREMENTS.add_columns(
    *reports.c["device_id", "boot_id", "sequence", "revision", "onset", "flag", "received_s"]
)


class IncidentReports:
    """An incident's extent in space and time. Its methods return unflagged rows in time order."""

    def __init__(self, connection: Connection, incident_id: int) -> None:
        query = select(report_aggregates).where(report_aggregates.c.incident_id == incident_id)
        self.aggregates = connection.execute(query).all()
        self.first_s: int = min((row.first_s for row in self.aggregates), default=0)
        self.last_s: int = max((row.last_s for row in self.aggregates), default=0)
        self._jammed_buckets = {(row.slot, row.cell) for row in self.aggregates}
        self._nearby_buckets = {
            (slot, neighbour)
            for slot, cell in self._jammed_buckets
            for neighbour in get_neighbourhood(cell)
        }
        self.slots = sorted({slot for slot, _ in self._jammed_buckets})
        self._cells = {cell for _, cell in self._nearby_buckets}

    def read_slot(self, connection: Connection, slot: int) -> list[Any]:
        """Return every report in `slot`, as rows of `SELECT_REPORTS`."""
        return self._read_rows(connection, SELECT_REPORTS, self._build_filter([slot]))

    def read_measurements(
        self, connection: Connection, slots: list[int], condition: ColumnElement[bool]
    ) -> list[Any]:
        """Return the localizer's columns of the reports in `slots` that meet `condition`."""
        condition = and_(self._build_filter(slots), condition)
        return self._read_rows(connection, _SELECT_MEASUREMENTS, condition)

    def count_candidates(self, connection: Connection, slots: list[int]) -> int:
        """Return an upper bound on the number of reports in `slots`, from the index alone."""
        return connection.scalar(select(func.count()).where(self._build_filter(slots))) or 0

    def _build_filter(self, slots: list[int]) -> ColumnElement[bool]:
        return and_(
            build_in_clause(reports.c.slot, slots), build_in_clause(reports.c.cell, self._cells)
        )

    def _read_rows(
        self, connection: Connection, source: Select[Any], condition: ColumnElement[bool]
    ) -> list[Any]:
        query = source.where(
            condition, reports.c.flag.is_(None), reports.c.time_s.between(self.first_s, self.last_s)
        ).order_by(reports.c.time_s, *reports.primary_key)
        rows: Sequence[Any] = connection.execute(query).all()
        jammed, nearby = self._jammed_buckets, self._nearby_buckets
        return [row for row in rows if row[:2] in (jammed if row[2] else nearby)]
