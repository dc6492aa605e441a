"""The queries behind the API's read routes."""

import time
from collections.abc import Iterator
from typing import Any, get_args

from sqlalchemy import ColumnElement, Connection, Select, case, func, or_, select, tuple_

from jamedge.core.timestamps import format_time
from jamedge.core.version import __version__
from jamedge.hub.models import (
    Counters,
    DeviceHealth,
    DeviceList,
    Event,
    Incident,
    IncidentCounts,
    IncidentDetail,
    Status,
    StoredReport,
)
from jamedge.hub.storage.counters import REFUSAL_REASONS, get_counts
from jamedge.hub.storage.database import Database
from jamedge.hub.storage.grid import SLOT_S
from jamedge.hub.storage.incident_reports import SELECT_REPORTS, IncidentReports
from jamedge.hub.storage.row_mapping import build_device, build_event, build_incident, build_reports
from jamedge.hub.storage.schema import devices, events, incidents, reports

_MAX_COMMIT_LAG_S = 3  # a change may become visible this long after its `changed_s`
_PAGE_SIZE = 5000

SELECT_SOLVED_INCIDENTS = select(
    *(column for column in incidents.c if column is not incidents.c.samples)
).where(incidents.c.summary.is_not(None))


def select_devices(now_s: float) -> Select[Any]:
    """Return a query for the devices, with their `health` at `now_s`."""
    return select(devices, _build_health_column(now_s))


def _build_health_column(now_s: float) -> ColumnElement[Any]:
    """An unknown state is never reported as `clear`."""
    return case(
        (devices.c.revoked, "revoked"),
        (devices.c.key.is_(None), "imported"),
        (devices.c.offline_deadline_s.is_(None), "new"),
        (devices.c.offline_deadline_s < now_s, "quiet"),
        (devices.c.state == "jammed", "jammed"),
        (devices.c.state == "clear", "clear"),
        else_="no_signal",
    ).label("health")


def get_status(connection: Connection) -> Status:
    """Return the totals of devices, incidents and input."""
    now_s = time.time()
    health = select(_build_health_column(now_s)).subquery().c.health
    health_counts = dict(connection.execute(select(health, func.count()).group_by(health)).all())
    active_query = select(incidents.c.confirmed).where(
        incidents.c.last_s >= now_s - SLOT_S, incidents.c.summary.is_not(None)
    )
    confirmed_flags = connection.scalars(active_query).all()
    counts = get_counts(connection)
    return Status(
        version=__version__,
        time=format_time(now_s),
        devices=dict.fromkeys(get_args(DeviceHealth), 0) | health_counts,
        incidents=IncidentCounts(active=len(confirmed_flags), confirmed=sum(confirmed_flags)),
        counters=Counters(
            packets=counts["packets"],
            stored=counts["stored"],
            revised=counts["revised"],
            repeated=counts["repeated"],
            flagged=counts["flagged"],
            refused={reason: counts[reason] for reason in REFUSAL_REASONS},
        ),
    )


def list_devices(connection: Connection, changed_since_s: float = 0) -> DeviceList:
    """Return the devices that were updated or went offline after `changed_since_s`."""
    now_s = time.time()
    since_s = changed_since_s - _MAX_COMMIT_LAG_S
    has_changed = or_(
        devices.c.changed_s >= since_s, devices.c.offline_deadline_s.between(since_s, now_s)
    )
    rows = connection.execute(select_devices(now_s).where(has_changed).order_by(devices.c.name))
    return DeviceList(as_of=now_s, devices=list(map(build_device, rows)))


def list_incidents(
    connection: Connection, limit: int, since_s: float | None = None, until_s: float | None = None
) -> list[Incident]:
    """Return confirmed active incidents first, then the others by descending end time."""
    now_s = time.time()
    newest_first = incidents.c.last_s.desc(), incidents.c.id.desc()
    query = SELECT_SOLVED_INCIDENTS.order_by(*newest_first).limit(limit)
    if since_s is not None:
        query = query.where(incidents.c.last_s >= since_s)
    if until_s is not None:
        query = query.where(incidents.c.first_s < until_s)
    priority_query = query.where(incidents.c.confirmed, incidents.c.last_s >= now_s - SLOT_S)
    rows = {row.id: row for part in (priority_query, query) for row in connection.execute(part)}
    return [build_incident(row, now_s) for row in rows.values()][:limit]


def get_incident(connection: Connection, incident_id: int) -> IncidentDetail | None:
    """Return an incident with its samples, or the incident that it was merged into."""
    row = connection.execute(select(incidents).where(incidents.c.id == incident_id)).first()
    if row and row.merged_into_id:
        return get_incident(connection, row.merged_into_id)
    if not (row and row.summary):
        return None
    return IncidentDetail(**dict(build_incident(row, time.time())), **row.samples)


def list_events(connection: Connection, limit: int, after_id: int | None = None) -> list[Event]:
    """Return the latest events, newest first, or those after `after_id`, oldest first."""
    order = events.c.id.desc() if after_id is None else events.c.id
    rows = connection.execute(
        select(events).where(events.c.id > (after_id or 0)).order_by(order).limit(limit)
    )
    return list(map(build_event, rows))


def iterate_incident_report_pages(
    database: Database, incident_id: int
) -> Iterator[list[StoredReport]]:
    """Yield an incident's reports and the non-detections around them, one slot at a time."""
    with database.connect() as connection:
        incident_reports = IncidentReports(connection, incident_id)
    for slot in incident_reports.slots:
        with database.connect() as connection:
            rows = incident_reports.read_slot(connection, slot)
        yield build_reports(rows)


def iterate_report_pages(
    database: Database,
    device_name: str | None = None,
    since_s: float | None = None,
    until_s: float | None = None,
    flagged: bool | None = None,
) -> Iterator[list[StoredReport]]:
    """Yield pages of reports in index order. No connection is held between pages."""
    uses_time_index = device_name is None and (since_s, until_s) != (None, None)
    order = [*(reports.c["slot", "cell"] if uses_time_index else ()), *reports.primary_key]
    query = SELECT_REPORTS.order_by(*order).limit(_PAGE_SIZE)
    if device_name is not None:
        query = query.where(devices.c.name == device_name)
    if since_s is not None:
        query = query.where(reports.c.time_s >= since_s, reports.c.slot >= int(since_s // SLOT_S))
    if until_s is not None:
        query = query.where(reports.c.time_s < until_s, reports.c.slot <= int(until_s // SLOT_S))
    if flagged is not None:
        query = query.where(reports.c.flag.is_not(None) if flagged else reports.c.flag.is_(None))
    page_query = query
    while True:
        with database.connect() as connection:
            rows = connection.execute(page_query).all()
        if not rows:
            return
        yield build_reports(rows)
        last_key = tuple(rows[-1]._mapping[column] for column in order)
        page_query = query.where(tuple_(*order) > last_key)
