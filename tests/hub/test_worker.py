"""Real processes on PostgreSQL, behind Mosquitto and side by side."""

import random
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

import httpx

from jamedge.hub.incidents.scheduler import is_up_to_date
from jamedge.hub.storage.database import Database
from jamedge.report.ack import Outcome, read_ack
from jamedge.report.transports.factory import open_transport
from tests.hub.fleet import Fleet, create_report, normalize_incidents, offset_position
from tests.services import Hub, wait_until


def generate_uploads(fleet, start_s):
    """Yield uploads for three jammers, with non-detections, revisions and a merging report."""
    far_position = offset_position(50_000, 0)
    for offset_s, origin, prefix in [
        (0, far_position, "far"),
        (0, offset_position(0, 0), "d"),
        (500, offset_position(0, 0), "d"),
    ]:
        for index in range(7):
            for part in range(2):
                packets = fleet.simulate_jammer(
                    start_s + offset_s + 3 * part, 3, [index], origin, prefix=prefix
                )
                yield f"{prefix}{index}", packets
    yield "d0", fleet.simulate_jammer(start_s + 250, 1, [0])
    yield "far0", fleet.simulate_jammer(start_s + 2000, 1, [0], far_position, prefix="far")
    non_detection = create_report(start_s + 2, offset_position(2500, 0), None)
    yield "clear", fleet.create_packets("clear", [non_detection])
    for revision, position in enumerate([far_position, None, offset_position(100, 0)]):
        report = create_report(start_s + 1, position, 35, revision=revision)
        yield "car", fleet.sign_reports("car", [report])


def test_two_workers_give_same_incidents_as_one(fleet, tmp_path, postgres, mosquitto):
    start_s = fleet.now_s - 5000
    fleet.store_packets(
        [packet for _, packets in generate_uploads(fleet, start_s) for packet in packets]
    )

    url = postgres.create_database()
    workers = [Hub(tmp_path / name, "--mqtt", mosquitto.url, database_url=url) for name in "ab"]
    try:
        for worker in workers:
            worker.start(wait=False)  # both find an empty database, and one migrates it
        for worker in workers:
            wait_until(
                lambda worker=worker: (
                    worker.is_ready() and "subscribed to" in worker.log_path.read_text()
                )
            )
        postgres_fleet = Fleet(Database(tmp_path, url))
        uploads = list(generate_uploads(postgres_fleet, start_s))
        rng = random.Random(1)
        jobs = [(*upload, worker.url) for upload in uploads for worker in workers]
        jobs = rng.sample(jobs, len(jobs))

        def upload_packets(name, packets, address):
            enrolment = replace(postgres_fleet.get_enrolment(name), url=address)
            with closing(open_transport(enrolment, 30)) as transport:
                ack = next(transport.send_upload(b"".join(packets)))
            assert read_ack(ack, packets, enrolment.key) == dict.fromkeys(packets, Outcome.STORED)

        for name, packets in uploads[:6]:
            upload_packets(name, packets, mosquitto.url)
        with ThreadPoolExecutor(6) as pool:
            list(pool.map(lambda job: upload_packets(*job), jobs))
        wait_until(lambda: postgres_fleet.run_query(is_up_to_date))

        assert len(fleet.get_incidents()) == 3
        for worker in workers:
            assert normalize_incidents(worker.get_json("/v1/incidents")) == normalize_incidents(
                fleet.get_incidents()
            )
            assert "failed" not in worker.log_path.read_text()
        # The shared subscription gave each MQTT upload to one worker, not to both.
        assert postgres_fleet.get_counters()["packets"] == len(jobs) + 6
        assert (
            postgres_fleet.get_counters()["stored"]
            == len(postgres_fleet.get_reports())
            == len(fleet.get_reports())
        )

        workers[0].kill()
        upload_packets("d0", postgres_fleet.simulate_jammer(start_s + 4000, 1, [0]), mosquitto.url)
        wait_until(lambda: len(workers[1].get_json("/v1/incidents")) == 4)
        mosquitto.kill()
        health_url = workers[1].url + "/healthz"
        wait_until(lambda: httpx.get(health_url, trust_env=False).status_code == 503)
        postgres_fleet.database.close()
    finally:
        for worker in workers:
            worker.kill()
