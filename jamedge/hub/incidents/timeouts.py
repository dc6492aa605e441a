"""State changes that time causes: incidents end, and devices go offline."""

import time
from collections.abc import Sequence
from typing import Any

from sqlalchemy import Connection, and_, or_, update

from jamedge.hub.incidents.events import EventEmitter
from jamedge.hub.storage.database import AdvisoryLock, Database, build_in_clause
from jamedge.hub.storage.grid import SLOT_S
from jamedge.hub.storage.queries import SELECT_SOLVED_INCIDENTS, select_devices
from jamedge.hub.storage.row_mapping import build_device, build_incident
from jamedge.hub.storage.schema import devices, incidents


class TimeoutChecker:
    """Emits the events of expired deadlines. With `has_webhook`, they await delivery."""

    def __init__(self, database: Database, has_webhook: bool = False) -> None:
        self._database = database
        self._events = EventEmitter(has_webhook)
        self._start_s = time.time()

    def check_timeouts(self, now_s: float | None = None) -> None:
        """End incidents without recent reports, and detect devices that go offline or online."""
        now_s = now_s or time.time()
        ended_query = SELECT_SOLVED_INCIDENTS.where(
            incidents.c.start_notified, ~incidents.c.stale, incidents.c.last_s < now_s - SLOT_S
        )
        # Heartbeats are lost while the hub is down, so after a start each device first gets its
        # full timeout.
        deadline_s = devices.c.offline_deadline_s
        is_past_grace_period = deadline_s - devices.c.last_seen_s < now_s - self._start_s
        changed_query = select_devices(now_s).where(
            or_(
                and_(~devices.c.offline_notified, deadline_s < now_s, is_past_grace_period),
                and_(devices.c.offline_notified, deadline_s >= now_s),
            )
        )
        with self._database.connect() as connection:
            queries = ended_query, changed_query
            if not any(connection.execute(query.limit(1)).first() for query in queries):
                return
        with (
            self._database.try_advisory_lock(AdvisoryLock.INCIDENTS) as acquired,
            self._database.begin_write() as connection,
        ):
            if acquired:
                self._end_incidents(connection, connection.execute(ended_query).all(), now_s)
                locking_query = changed_query.order_by(devices.c.id).with_for_update()
                self._toggle_offline(connection, connection.execute(locking_query).all())

    def _end_incidents(self, connection: Connection, rows: Sequence[Any], now_s: float) -> None:
        has_ended = build_in_clause(incidents.c.id, (row.id for row in rows))
        connection.execute(update(incidents).where(has_ended).values(start_notified=False))
        for row in rows:
            incident = build_incident(row, now_s)
            self._events.emit_incident_event(connection, "incident.ended", incident)

    def _toggle_offline(self, connection: Connection, rows: Sequence[Any]) -> None:
        has_changed = build_in_clause(devices.c.id, (row.id for row in rows))
        toggle = update(devices).values(offline_notified=~devices.c.offline_notified)
        connection.execute(toggle.where(has_changed))
        for row in rows:
            device = build_device(row)
            self._events.emit_device_event(connection, device, is_online=row.offline_notified)
