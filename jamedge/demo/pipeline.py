"""Passes simulated receiver output through the real decoders, model, spool, upload and hub."""

import time
from contextlib import ExitStack
from pathlib import Path

from jamedge.core.verdict import Verdict
from jamedge.hub.incidents.scheduler import is_up_to_date
from jamedge.hub.models import IncidentDetail
from jamedge.hub.storage import queries, registry
from jamedge.hub.storage.database import Database
from jamedge.monitor.monitor import Monitor
from jamedge.report.outbox import Outbox
from jamedge.simulate.fleet import DURATION_S, Airfield, SimulatedReceiver

UPLOAD_TIMEOUT_S = 120


class Pipeline:
    """Runs the receivers of `airfield` against the hub that serves `database`.

    Their outboxes are in `spool_directory`, and `exit_stack` closes them.
    """

    def __init__(
        self, airfield: Airfield, database: Database, exit_stack: ExitStack, spool_directory: Path
    ) -> None:
        self._airfield = airfield
        self._database = database
        self._exit_stack = exit_stack
        self._spool_directory = spool_directory
        self._outboxes: dict[str, Outbox] = {}

    def replay_scenario(self) -> list[tuple[SimulatedReceiver, list[Verdict]]]:
        """Run the scenario at full speed, with timestamps that end now."""
        results = []
        for receiver in self._airfield.simulate_receivers(int(time.time()) - DURATION_S):
            monitor = Monitor(position=receiver.surveyed_position)
            verdicts = monitor.feed(b"".join(receiver.output)) + monitor.close()
            self._send_reports(receiver, monitor, verdicts)
            results.append((receiver, verdicts))
        return results

    def run_scenario_live(self) -> None:
        """Run the scenario in real time."""
        start_s = int(time.time()) + 2
        receivers = self._airfield.simulate_receivers(start_s)
        fleet = [(receiver, Monitor(position=receiver.surveyed_position)) for receiver in receivers]
        for second in range(DURATION_S):
            time.sleep(max(0.0, start_s + second - time.time()))
            for receiver, monitor in fleet:
                self._send_reports(receiver, monitor, monitor.feed(receiver.output[second]))

    def wait_for_incident(self) -> IncidentDetail | None:
        """Return the first listed incident, once the spools are empty and the hub is up to date."""
        deadline_s = time.monotonic() + UPLOAD_TIMEOUT_S
        while time.monotonic() < deadline_s:
            is_uploaded = not any(len(outbox.spool) for outbox in self._outboxes.values())
            with self._database.connect() as connection:
                if is_uploaded and is_up_to_date(connection):
                    incidents = queries.list_incidents(connection, limit=1)
                    return queries.get_incident(connection, incidents[0].id) if incidents else None
            time.sleep(0.05)
        raise TimeoutError(f"the hub did not process all reports within {UPLOAD_TIMEOUT_S} s")

    def _send_reports(
        self, receiver: SimulatedReceiver, monitor: Monitor, verdicts: list[Verdict]
    ) -> None:
        name = receiver.name
        if name not in self._outboxes:
            outbox = Outbox(
                self._spool_directory / name, registry.enrol_device(self._database, name)
            )
            self._outboxes[name] = self._exit_stack.enter_context(outbox)
        if verdicts:
            self._outboxes[name].set_state(verdicts[-1].state, monitor.evidence())
            self._outboxes[name].add(report for verdict in verdicts for report in verdict.reports)
