"""Runs the demo, and prints and plots its results."""

from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from jamedge.core.epoch import Position
from jamedge.core.verdict import Verdict
from jamedge.demo.pipeline import Pipeline
from jamedge.hub.api.standalone_page import render_standalone_page
from jamedge.hub.models import IncidentDetail, LatLon
from jamedge.hub.server import start_hub
from jamedge.hub.settings import Settings
from jamedge.hub.storage import queries
from jamedge.hub.storage.database import Database
from jamedge.hub.storage.grid import compute_distance_m
from jamedge.monitor.plot import plot_verdicts
from jamedge.simulate.fleet import DURATION_S, JAMMER_ON_SECONDS, Airfield, SimulatedReceiver


def run_demo(output_directory: Path, seed: int, serve_port: int | None) -> None:
    """Run the scenario once. With `serve_port`, then repeat it in real time until interrupted."""
    output_directory.mkdir(parents=True, exist_ok=True)
    plot_path, map_path = output_directory / "receiver.png", output_directory / "map.html"
    airfield = Airfield(seed=seed)
    with ExitStack() as stack:
        work_directory = Path(stack.enter_context(TemporaryDirectory(prefix="jamedge-demo-")))
        hub = stack.enter_context(start_hub(Settings(work_directory / "hub", port=serve_port or 0)))
        pipeline = Pipeline(airfield, hub.database, stack, work_directory / "spools")
        print(
            f"Simulating ten receivers around an airfield for {DURATION_S} s. "
            f"An L1 jammer is on from {JAMMER_ON_SECONDS.start} s to {JAMMER_ON_SECONDS.stop} s.\n",
            flush=True,
        )
        results = pipeline.replay_scenario()
        for receiver, verdicts in results:
            _print_alarms(receiver, verdicts)
        receiver, verdicts = max(
            results, key=lambda result: max(verdict.drop_db for verdict in result[1])
        )
        plot_verdicts(verdicts, plot_path, f"{receiver.name} ({receiver.format})")
        _report_incident(
            hub.database, pipeline.wait_for_incident(), airfield.jammer_position, map_path
        )
        print(f"Plot of {receiver.name}: {plot_path}", flush=True)
        if serve_port is not None:
            print(
                f"\nLive at {hub.public_url}. "
                f"The jammer restarts in {JAMMER_ON_SECONDS.start} s; Ctrl-C stops.",
                flush=True,
            )
            while True:
                pipeline.run_scenario_live()


def _print_alarms(receiver: SimulatedReceiver, verdicts: list[Verdict]) -> None:
    latest_events = {
        verdict.event.start_elapsed_s: verdict.event for verdict in verdicts if verdict.event
    }
    lines = [
        f"jammed {start_s:3} to {start_s + event.duration_s:3} s  {event.reason}"
        for start_s, event in latest_events.items()
    ]
    for line in lines or ["no alarm"]:
        print(f"  {receiver.name:11} {receiver.format:11}{line}")


def _report_incident(
    database: Database, incident: IncidentDetail | None, truth: Position, map_path: Path
) -> None:
    if incident is None:
        print("\nNo receiver raised an alarm, so there is no map.")
        return
    with database.connect() as connection:
        report_count = queries.get_status(connection).counters.stored
        html = render_standalone_page(connection, incident, LatLon(lat=truth.lat, lon=truth.lon))
    map_path.write_text(html, "utf-8")
    device_count, jammer = incident.witnesses, incident.jammers[0]
    print(
        f"\nThe hub stored {report_count} reports, and {device_count} devices detected the jammer."
    )
    print(f"  truth     {truth.lat:.5f}, {truth.lon:.5f}")
    if jammer.located:
        print("  estimate  {:.5f}, {:.5f}".format(*jammer.get_position()))
        error_m = compute_distance_m(jammer.get_position(), (truth.lat, truth.lon))
        print(f"  error     {error_m:.0f} m, with a 95% radius of {jammer.radius95_m:.0f} m")
    else:
        print(f"  estimate  none: {jammer.message}")
    print(f"\nMap to open: {map_path.resolve().as_uri()}")
