"""Synthetic devices around a jammer, and a hub in the test's own process."""

import math
import time
from collections import Counter
from contextlib import contextmanager
from datetime import UTC, datetime
from itertools import chain

import httpx

from jamedge.core.geodesy import METRES_PER_DEGREE
from jamedge.core.power import convert_i0_n0_to_rss_dbw
from jamedge.core.report import Report
from jamedge.hub.incidents.timeouts import TimeoutChecker
from jamedge.hub.incidents.updater import IncidentUpdater
from jamedge.hub.ingest.packet_store import store_packets
from jamedge.hub.server import start_hub
from jamedge.hub.settings import Settings
from jamedge.hub.storage import queries, registry
from jamedge.hub.storage.grid import compute_distance_m
from jamedge.report import packet

DAY_S = 86400
JAMMER = 48.1, 11.3
RING_M = [(300, 40), (-250, 200), (-60, -330), (500, 480), (-620, -150), (90, 700), (420, -400)]
FORMULA_NAME = '=HYPERLINK("x"),1'


def offset_position(east_m, north_m, origin=JAMMER):
    lat = origin[0] + north_m / METRES_PER_DEGREE
    lon = origin[1] + east_m / METRES_PER_DEGREE / math.cos(math.radians(origin[0]))
    return lat, (lon + 180) % 360 - 180


def create_report(time_s, position=JAMMER, i0_n0_db=20.0, band="L1", sequence=0, **overrides):
    """Return a jammed report, or a non-detection if `i0_n0_db` is None."""
    jammed = i0_n0_db is not None
    i0_n0_db = i0_n0_db if jammed else -3.0
    lat, lon = position or (None, None)
    return Report(
        time=None if time_s is None else datetime.fromtimestamp(time_s, UTC),
        device="",
        band=band,
        lat=lat,
        lon=lon,
        pos_sigma_m=3.0,
        rss_db=convert_i0_n0_to_rss_dbw(i0_n0_db),
        sigma_db=1.0,
        bound="exact" if jammed else "upper",
        i0_n0_db=i0_n0_db,
        jammed=jammed,
        boot_id=7,
        sequence=sequence,
        **overrides,
    )


def compute_error_m(jammer, true_position=JAMMER):
    return compute_distance_m((jammer["lat"], jammer["lon"]), true_position)


def normalize_incidents(incidents):
    """Blank `id` and `revision`, which depend on the order of arrival, and sort."""
    normalized = [{**incident, "id": None, "revision": None} for incident in incidents]
    return sorted(normalized, key=lambda incident: (incident["start"], str(incident)))


class Fleet:
    """Devices that write directly to `database`. Queries return the JSON of the API."""

    def __init__(self, database):
        self.database = database
        self.updater = IncidentUpdater(database)
        self.timeout_checker = TimeoutChecker(database)
        self.now_s = int(time.time())
        self.enrolments = {}
        self._next_sequences = Counter()

    def get_enrolment(self, name):
        if name not in self.enrolments:
            self.enrolments[name] = registry.enrol_device(self.database, name)
        return self.enrolments[name]

    def sign_reports(self, name, reports):
        enrolment = self.get_enrolment(name)
        return packet.encode(reports, enrolment.device_id, enrolment.key)

    def create_packets(self, name, reports):
        """Assign the device's next sequence numbers to `reports`, and sign them."""
        numbered = enumerate(reports, self._next_sequences[name])
        self._next_sequences[name] += len(reports)
        return self.sign_reports(
            name, [report._replace(sequence=sequence) for sequence, report in numbered]
        )

    def create_heartbeat(self, name, uptime_s, state="clear", next_s=30, boot_id=7, **fields):
        enrolment = self.get_enrolment(name)
        health = packet.Health(uptime_s=uptime_s, state=state, next_s=next_s, **fields)
        return packet.encode_health(health, boot_id, enrolment.device_id, enrolment.key)

    def simulate_jammer(
        self, start_s, duration_s=5, indices=range(7), origin=JAMMER, band="L1", prefix="d"
    ):
        """Return the packets of the devices on `RING_M`, for a jammer at `origin` in free space."""
        packets = []
        for index in indices:
            position = offset_position(*RING_M[index], origin)
            i0_n0_db = 75 - 20 * math.log10(math.hypot(*RING_M[index]))
            times_s = range(start_s, start_s + duration_s)
            reports = [create_report(time_s, position, i0_n0_db, band) for time_s in times_s]
            packets += self.create_packets(f"{prefix}{index}", reports)
        return packets

    def store_packets(self, packets, **options):
        results = store_packets(self.database, packets, **options)
        self.updater.run_until_idle()
        return results

    def send_reports(self, name, *reports, **options):
        return self.store_packets(self.create_packets(name, reports), **options)

    def run_query(self, query, *arguments):
        with self.database.connect() as connection:
            return query(connection, *arguments)

    def get_incidents(self):
        return [incident.to_dict() for incident in self.run_query(queries.list_incidents, 1000)]

    def get_incident(self, incident_id):
        return self.run_query(queries.get_incident, incident_id).to_dict()

    def get_events(self):
        return [event.to_dict() for event in self.run_query(queries.list_events, 1000, 0)]

    def get_event_kinds(self):
        return [event["kind"] for event in self.get_events()]

    def get_devices(self):
        devices = self.run_query(queries.list_devices).devices
        return {device.name: device.to_dict() for device in devices}

    def get_counters(self):
        return self.run_query(queries.get_status).counters.to_dict()

    def get_reports(self):
        return list(chain.from_iterable(queries.iterate_report_pages(self.database)))


class ServedFleet(Fleet):
    """A `Fleet` with a running `hub`, and an HTTP `client` for it."""

    def __init__(self, hub, client):
        super().__init__(hub.database)
        self.hub = hub
        self.client = client

    def post_packets(self, packets):
        return self.client.post("/v1/reports", content=b"".join(packets))


@contextmanager
def serve_fleet(data_directory, **options):
    """Yield a `ServedFleet`. `options` are fields of `Settings`."""
    with (
        start_hub(Settings(data_directory, port=0, **options)) as hub,
        httpx.Client(base_url=hub.listen_url, trust_env=False, verify=False, timeout=30) as client,
    ):
        yield ServedFleet(hub, client)
