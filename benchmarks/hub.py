"""The hub under load, as real processes on loopback (Linux).

It starts PostgreSQL and Chromium as the tests do. The load generator shares the machine.
"""

import sys
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, contextmanager
from importlib import import_module
from itertools import takewhile
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

from benchmarks.hub_load import DEVICES_PER_TOWN, SimulatedFleet, post_uploads
from benchmarks.speed.row import Row
from jamedge.hub.incidents.scheduler import is_up_to_date
from jamedge.hub.storage.database import Database

services = import_module("tests.services")  # hidden from mypy, because tests have no annotations

DEVICE_COUNT, REPORTS_PER_UPLOAD = 10_000, 50
MAP_TRIAL_COUNT = 9
EMPTY_SERVER_SCRIPT = """
import sys, uvicorn
async def app(scope, receive, send):
    await receive()
    headers = [(b"content-length", b"0")]
    await send({"type": "http.response.start", "status": 200, "headers": headers})
    await send({"type": "http.response.body"})
uvicorn.run(app, port=int(sys.argv[1]), access_log=False, lifespan="off")
"""


class LoadResult(NamedTuple):
    reports_per_s: float  # until the last receipt
    solved_s: float  # the time until every incident was also solved
    incidents: list[Any]


@contextmanager
def start_workers(
    fleet: SimulatedFleet, worker_count: int, database_url: str | None
) -> Iterator[tuple[list[Any], Database]]:
    with TemporaryDirectory() as directory, ExitStack() as stack:
        workers = [
            stack.enter_context(services.Hub(directory, database_url=database_url))
            for _ in range(worker_count)
        ]
        database = stack.enter_context(closing(Database(workers[0].data_directory, database_url)))
        fleet.enrol_devices(database)
        yield workers, database


def wait_until_up_to_date(database: Database) -> None:
    def is_done() -> bool:
        with database.connect() as connection:
            return is_up_to_date(connection)

    services.wait_until(is_done, 600)


def run_load_test(
    fleet: SimulatedFleet,
    uploads: list[bytes],
    worker_count: int = 1,
    database_url: str | None = None,
) -> LoadResult:
    with start_workers(fleet, worker_count, database_url) as (workers, database):
        start_s = time.monotonic()
        post_uploads([worker.port for worker in workers], uploads)
        stored_s = time.monotonic() - start_s
        wait_until_up_to_date(database)
        solved_s = time.monotonic() - start_s
        normalize_incidents = import_module("tests.hub.fleet").normalize_incidents
        incidents = normalize_incidents(workers[0].get_json("/v1/incidents"))
        stored_count = workers[0].get_json("/v1/status")["counters"]["stored"]
        return LoadResult(stored_count / stored_s, solved_s, incidents)


def measure_empty_server_rate(uploads: list[bytes]) -> float:
    """Return the uploads per second of uvicorn alone, which verifies and stores nothing."""
    with TemporaryDirectory() as directory:
        server = services.Service(directory)
        server.command = [sys.executable, "-c", EMPTY_SERVER_SCRIPT, str(server.port)]
        with server:
            start_s = time.monotonic()
            post_uploads([server.port], uploads)
            return len(uploads) / (time.monotonic() - start_s)


def measure_map_latencies_s(device_count: int) -> list[float]:
    """Return the times from the start of an upload until Chromium shows its reports and estimate.

    Meanwhile each device uploads once a minute, so the other incidents keep changing.
    """
    fleet, stop_event, latencies_s = SimulatedFleet(device_count), threading.Event(), []
    with (
        start_workers(fleet, 1, None) as ((worker,), database),
        import_module("tests.browser").launch_chromium() as browser,
    ):
        post_uploads([worker.port], fleet.create_uploads(2, int(time.time()) - 60))
        wait_until_up_to_date(database)
        background_indices = (  # the devices outside the first town, in a scattered order
            step * 7919 % (device_count - DEVICES_PER_TOWN) + DEVICES_PER_TOWN
            for step in range(3 * device_count)
        )
        background_uploads = (
            fleet.create_upload(index, 2, int(time.time()))
            for index in takewhile(lambda _: not stop_event.is_set(), background_indices)
        )
        incidents = worker.get_json("/v1/incidents")
        shown_incident = min(incidents, key=lambda incident: incident["jammers"][0]["lat"])
        page = browser.new_page()
        page.goto(f"{worker.url}/#{shown_incident['id']}")
        page.get_by_text("95% probability").wait_for()
        background = ThreadPoolExecutor(1).submit(
            post_uploads, [worker.port], background_uploads, device_count / 60, 20
        )
        try:
            for trial in range(MAP_TRIAL_COUNT):
                time.sleep(1 + trial / MAP_TRIAL_COUNT)  # samples each phase of the page's polling
                upload = b"".join(
                    fleet.create_upload(index, 1, int(time.time()))
                    for index in range(DEVICES_PER_TOWN)
                )
                expected_count = shown_incident["reports"] * (3 + trial) // 2
                start_s = time.monotonic()
                post_uploads([worker.port], [upload], connection_count=1)
                page.wait_for_function(
                    "(count) => state.incident.reports >= count", arg=expected_count, polling=20
                )
                latencies_s.append(time.monotonic() - start_s)
        finally:
            stop_event.set()
            background.result()
    return latencies_s


def _create_throughput_row(label: str, result: LoadResult) -> Row:
    return Row(label=label, value=result.reports_per_s, unit="reports/s")


def measure_hub() -> Iterator[Row]:
    end_s = int(time.time()) - 600
    large_fleet, small_fleet = SimulatedFleet(DEVICE_COUNT), SimulatedFleet(DEVICE_COUNT // 10)
    batch_uploads = large_fleet.create_uploads(REPORTS_PER_UPLOAD, end_s)
    single_uploads = large_fleet.create_uploads(1, end_s)
    small_result = run_load_test(small_fleet, small_fleet.create_uploads(REPORTS_PER_UPLOAD, end_s))
    large_result = run_load_test(large_fleet, batch_uploads)
    yield _create_throughput_row(f"SQLite, {REPORTS_PER_UPLOAD} reports an upload", large_result)
    yield Row(
        label="until all are located",
        value=large_result.solved_s,
        peer_name="a tenth of the fleet",
        peer_value=small_result.solved_s,
        unit="s",
    )
    single_result = run_load_test(large_fleet, single_uploads)
    yield _create_throughput_row("SQLite, one report an upload", single_result)
    yield Row(
        label="the same",
        value=single_result.reports_per_s,
        peer_name="bare uvicorn",
        peer_value=measure_empty_server_rate(single_uploads),
        unit="uploads/s",
    )
    with services.Postgres() as server:
        one_worker, two_workers = (
            run_load_test(large_fleet, batch_uploads, worker_count, server.create_database())
            for worker_count in (1, 2)
        )
    label = f"PostgreSQL, one worker ({len(one_worker.incidents)} incidents)"
    yield _create_throughput_row(label, one_worker)
    comparison = "the same" if one_worker.incidents == two_workers.incidents else "**other**"
    yield _create_throughput_row(f"PostgreSQL, two workers ({comparison} incidents)", two_workers)
    yield Row(
        label=f"upload to map, worst of {MAP_TRIAL_COUNT}",
        value=max(measure_map_latencies_s(DEVICE_COUNT)),
        unit="s",
    )
