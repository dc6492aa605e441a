"""Deletion of data that is older than the retention period."""

from sqlalchemy import delete, func, select, tuple_, update

from jamedge.hub.storage.database import AdvisoryLock, Database, build_in_clause
from jamedge.hub.storage.grid import SLOT_S
from jamedge.hub.storage.schema import devices, events, incidents, report_aggregates, reports

_MAX_ROWS_PER_COMMIT = 10_000  # so that uploads are not blocked for long


def delete_expired(database: Database, cutoff_s: float) -> bool:
    """Delete a batch of data whose time and arrival both precede `cutoff_s`.

    `cutoff_s` is from the hub's clock, so a report's own time can neither expire other reports
    nor exempt that report.

    Returns:
        Whether expired data may remain.
    """
    with (
        database.try_advisory_lock(AdvisoryLock.INCIDENTS) as acquired,
        database.begin_write() as connection,
    ):
        if not acquired:
            return True
        expired_keys = select(*reports.primary_key).where(
            reports.c.slot < int(cutoff_s // SLOT_S), reports.c.received_s < cutoff_s
        )
        is_in_batch = tuple_(*reports.primary_key).in_(expired_keys.limit(_MAX_ROWS_PER_COMMIT))
        if connection.execute(delete(reports).where(is_in_batch)).rowcount == _MAX_ROWS_PER_COMMIT:
            return True
        delete_incidents = delete(incidents).where(
            func.coalesce(incidents.c.last_s, 0) < cutoff_s,
            incidents.c.solved_s < cutoff_s,
            ~incidents.c.stale,
            ~incidents.c.start_notified,
        )
        incident_ids = connection.scalars(delete_incidents.returning(incidents.c.id)).all()
        is_orphaned = build_in_clause(report_aggregates.c.incident_id, incident_ids)
        connection.execute(delete(report_aggregates).where(is_orphaned))
        connection.execute(
            delete(events).where(events.c.time_s < cutoff_s, ~events.c.webhook_pending)
        )
        connection.execute(
            update(devices)
            .where(devices.c.position_time_s < cutoff_s, devices.c.changed_s < cutoff_s)
            .values(position_time_s=None, lat=None, lon=None, pos_sigma_m=None)
        )
        return False
