"""The job that clusters new reports, solves stale incidents and emits their events."""

import time

from sqlalchemy import Connection, delete, or_, select, update

from jamedge.hub.incidents.clustering import cluster_pending_reports
from jamedge.hub.incidents.events import EventEmitter
from jamedge.hub.incidents.localization import solve_incident
from jamedge.hub.incidents.report_sampling import sample_reports
from jamedge.hub.incidents.scheduler import StaleIncident, list_outdated, list_unsolved
from jamedge.hub.models import EventKind, IncidentSamples, IncidentSummary
from jamedge.hub.storage.database import AdvisoryLock, Database
from jamedge.hub.storage.incident_reports import IncidentReports
from jamedge.hub.storage.queries import SELECT_SOLVED_INCIDENTS
from jamedge.hub.storage.row_mapping import build_incident, is_incident_active
from jamedge.hub.storage.schema import incidents, pending_buckets

_QUEUE_TIME_BUDGET_S = 0.1  # after this long, check for new reports before solving more


class IncidentUpdater:
    """Keeps incidents consistent with the reports. With `has_webhook`, events await delivery."""

    def __init__(self, database: Database, has_webhook: bool = False) -> None:
        self._database = database
        self._events = EventEmitter(has_webhook)

    def run_once(self, update_interval_s: float = 0.6) -> bool:
        """Do a bounded amount of work, and return whether there was any, so more may remain.

        Args:
            update_interval_s: See `list_outdated`.
        """
        with self._database.try_advisory_lock(AdvisoryLock.INCIDENTS) as acquired:
            if not acquired:
                return False
            with self._database.connect() as connection:
                has_pending = connection.scalar(select(pending_buckets.c.id).limit(1)) is not None
            if has_pending:
                with self._database.begin_write() as connection:
                    for incident_id, merged_into_id in cluster_pending_reports(connection).items():
                        self._remove_incident(connection, incident_id, merged_into_id)
            with self._database.connect() as connection:
                queues = list_unsolved(connection), list_outdated(connection, update_interval_s)
            for queue in queues:  # each has its own time budget, so neither starves the other
                self._solve_queue(queue)
            return has_pending or any(queues)

    def run_until_idle(self) -> None:
        """Process every pending report and stale incident."""
        while self.run_once(update_interval_s=0):
            pass

    def _solve_queue(self, queue: list[StaleIncident]) -> None:
        deadline_s = time.monotonic() + _QUEUE_TIME_BUDGET_S
        for stale in queue:
            with self._database.connect() as connection:
                incident_reports = IncidentReports(connection, stale.id)
                rows = sample_reports(connection, incident_reports)
            summary, samples = solve_incident(incident_reports, rows)
            with self._database.begin_write() as connection:
                self._publish_solution(connection, stale, incident_reports, summary, samples)
            if time.monotonic() > deadline_s:
                break

    def _publish_solution(
        self,
        connection: Connection,
        stale: StaleIncident,
        incident_reports: IncidentReports,
        summary: IncidentSummary,
        samples: IncidentSamples,
    ) -> None:
        has_id, now_s = incidents.c.id == stale.id, time.time()
        previous = connection.execute(select(incidents).where(has_id, incidents.c.stale)).first()
        if previous is None or previous.revision >= stale.change_count:
            return  # another process on this SQLite file has already published it
        is_active = is_incident_active(incident_reports.last_s, now_s)
        is_starting = previous.summary is None or (is_active and not previous.start_notified)
        is_open = previous.start_notified or is_starting
        has_late_devices = not is_open and summary.witnesses > previous.summary["witnesses"]
        is_confirmed = summary.witnesses > 1
        is_located = any(jammer.located for jammer in summary.jammers)
        statement = update(incidents).values(
            stale=incidents.c.change_count > stale.change_count,
            revision=stale.change_count,
            solved_s=now_s,
            first_s=incident_reports.first_s,
            last_s=incident_reports.last_s,
            confirmed=is_confirmed,
            start_notified=is_open,
            location_notified=previous.location_notified or is_located,
            summary=summary.to_dict(),
            samples=samples.to_dict(),
        )
        connection.execute(statement.where(has_id))
        row = connection.execute(SELECT_SOLVED_INCIDENTS.where(has_id)).one()
        incident = build_incident(row, now_s)
        transitions: dict[EventKind, bool] = {
            "incident.started": is_starting,
            "incident.confirmed": is_confirmed and not previous.confirmed,
            "incident.located": is_located and not previous.location_notified,
            "incident.updated": has_late_devices,
        }
        for kind, has_occurred in transitions.items():
            if has_occurred:
                self._events.emit_incident_event(connection, kind, incident)

    def _remove_incident(
        self, connection: Connection, incident_id: int, merged_into_id: int | None
    ) -> None:
        """Remove an incident that a late report merged into another, or that revisions emptied."""
        has_id = incidents.c.id == incident_id
        if row := connection.execute(SELECT_SOLVED_INCIDENTS.where(has_id)).first():
            incident = build_incident(row, time.time())
            self._events.emit_removal_event(connection, incident, merged_into_id)
        if merged_into_id is None:
            connection.execute(delete(incidents).where(has_id))
            return
        connection.execute(
            update(incidents)
            .where(or_(has_id, incidents.c.merged_into_id == incident_id))
            .values(
                merged_into_id=merged_into_id,
                stale=False,
                start_notified=False,
                summary=None,
                samples=None,
            )
        )
