"""The order in which stale incidents are solved."""

import time
from typing import Any, NamedTuple

from sqlalchemy import Connection, func, select

from jamedge.hub.storage.schema import incidents, pending_buckets, report_aggregates

_MAX_CANDIDATES = 200  # per query
_BASE_CHANGE_FRACTION = 0.02  # added to each incident's fraction of new reports, so none starves
_SELECT_STALE = (
    select(incidents.c.id, incidents.c.change_count).where(incidents.c.stale).limit(_MAX_CANDIDATES)
)


class StaleIncident(NamedTuple):
    """An incident to solve, and the revision that the result will have."""

    id: int
    change_count: int


def is_up_to_date(connection: Connection) -> bool:
    """Return whether the incidents reflect every stored report."""
    query = select(pending_buckets.c.id).union_all(select(incidents.c.id).where(incidents.c.stale))
    return connection.execute(query.limit(1)).first() is None


def list_unsolved(connection: Connection) -> list[StaleIncident]:
    """Return new incidents, newest first, so that a live one does not wait for an import."""
    query = _SELECT_STALE.where(incidents.c.revision == 0).order_by(incidents.c.id.desc())
    return [StaleIncident(row.id, row.change_count) for row in connection.execute(query)]


def list_outdated(connection: Connection, update_interval_s: float) -> list[StaleIncident]:
    """Return the solved incidents that are due for an update, highest priority first.

    Priority is the time since the last solution times the relative change in the report count.
    An incident with an unchanged count is due after `update_interval_s`.
    """
    report_count = select(func.sum(report_aggregates.c.report_count)).where(
        report_aggregates.c.incident_id == incidents.c.id
    )
    query = _SELECT_STALE.where(incidents.c.revision > 0).add_columns(
        incidents.c.solved_s,
        incidents.c.summary["reports"].as_integer().label("solved_count"),
        report_count.scalar_subquery().label("current_count"),
    )
    now_s = time.time()

    def compute_priority(row: Any) -> float:
        change_fraction = abs(1 - row.solved_count / int(row.current_count))
        return float(abs(now_s - row.solved_s) * (change_fraction + _BASE_CHANGE_FRACTION))

    min_priority = update_interval_s * _BASE_CHANGE_FRACTION
    rows = connection.execute(query.order_by(incidents.c.solved_s))
    due_rows = [row for row in rows if compute_priority(row) >= min_priority]
    due_rows.sort(key=compute_priority, reverse=True)
    return [StaleIncident(row.id, row.change_count) for row in due_rows]
