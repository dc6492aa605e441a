"""A simulated national fleet, and an HTTP client fast enough to load the hub from one core."""

import asyncio
import math
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime

import numpy as np
from sqlalchemy import insert

from jamedge.core.geodesy import METRES_PER_DEGREE
from jamedge.core.power import convert_i0_n0_to_rss_dbw
from jamedge.core.report import Report
from jamedge.hub.storage.database import Database
from jamedge.hub.storage.schema import devices
from jamedge.report import packet
from jamedge.report.enrolment import generate_key
from jamedge.report.record import generate_boot_id

DEVICES_PER_TOWN = 100  # a town is 3 km wide, and the next is at least 35 km away
TOWNS_PER_JAMMER = 10


class SimulatedFleet:
    """Stationary devices in towns. Those within about 1 km of a jammer detect it."""

    def __init__(self, device_count: int) -> None:
        rng = np.random.default_rng(device_count)
        self.device_count = device_count
        self._keys = [generate_key() for _ in range(device_count)]
        self._boot_ids = [generate_boot_id() for _ in range(device_count)]
        self._offsets_m = rng.uniform(-1500, 1500, (device_count, 2))
        range_m = np.hypot(*self._offsets_m.T)
        self._i0_n0_db = 38 - 35 * np.log10(range_m / 100) + rng.normal(0, 3, device_count)
        self._sent_counts = [0] * device_count

    def enrol_devices(self, database: Database) -> None:
        rows = [
            {"id": device_id, "name": f"device-{device_id:05}", "key": key, "changed_s": 0}
            for device_id, key in enumerate(self._keys, 1)
        ]
        with database.begin_write() as connection:
            connection.execute(insert(devices), rows)

    def create_uploads(self, report_count: int, end_s: int) -> list[bytes]:
        """Return one upload from each device."""
        return [
            self.create_upload(index, report_count, end_s) for index in range(self.device_count)
        ]

    def create_upload(self, index: int, report_count: int, end_s: int) -> bytes:
        """Return a device's reports for the seconds before `end_s`, and a heartbeat."""
        town_index = index // DEVICES_PER_TOWN
        row, column = divmod(town_index, 10)
        east_m, north_m = self._offsets_m[index].tolist()
        lat = 47 + row / 2 + north_m / METRES_PER_DEGREE
        lon = 6 + column / 2 + east_m / METRES_PER_DEGREE / math.cos(math.radians(lat))
        jammed = bool(town_index % TOWNS_PER_JAMMER == 0 and self._i0_n0_db[index] > 3)
        i0_n0_db = float(self._i0_n0_db[index]) if jammed else -3.0
        template = Report(
            time=None,
            device="",
            band="L1",
            lat=lat,
            lon=lon,
            pos_sigma_m=3,
            rss_db=convert_i0_n0_to_rss_dbw(i0_n0_db),
            sigma_db=2,
            bound="exact" if jammed else "upper",
            i0_n0_db=i0_n0_db,
            jammed=jammed,
            boot_id=self._boot_ids[index],
        )
        times_s = range(end_s - report_count, end_s)
        reports = [
            template._replace(time=datetime.fromtimestamp(time_s, UTC), sequence=sequence)
            for sequence, time_s in enumerate(times_s, self._sent_counts[index])
        ]
        self._sent_counts[index] += report_count
        health = packet.Health(
            uptime_s=self._sent_counts[index], state="jammed" if jammed else "clear", next_s=60
        )
        device_id, key = index + 1, self._keys[index]
        heartbeat = packet.encode_health(health, template.boot_id, device_id, key)
        return b"".join(packet.encode(reports, device_id, key)) + heartbeat


def post_uploads(
    ports: list[int],
    uploads: Iterable[bytes],
    uploads_per_s: float = math.inf,
    connection_count: int = 200,
) -> None:
    """Send `uploads` over many loopback connections, and return when all are acknowledged."""

    async def run_client(port: int, jobs: Iterator[tuple[int, bytes]], start_s: float) -> None:
        reader, writer = await asyncio.open_connection("127.0.0.1", port)
        for index, body in jobs:
            await asyncio.sleep(start_s + index / uploads_per_s - time.monotonic())
            head = f"POST /v1/reports HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}"
            writer.write(head.encode() + b"\r\n\r\n" + body)
            response = await reader.readuntil(b"\r\n\r\n")
            if not response.startswith(b"HTTP/1.1 200"):
                raise RuntimeError(f"expected HTTP 200, but the response is {response[:40]!r}")
            await reader.readexactly(int(response.split(b"content-length:")[1].split()[0]))
        writer.close()

    async def run_clients() -> None:
        jobs, start_s = enumerate(uploads), time.monotonic()
        client_ports = (ports[index % len(ports)] for index in range(connection_count))
        await asyncio.gather(*(run_client(port, jobs, start_s) for port in client_ports))

    with ThreadPoolExecutor(1) as executor:  # Playwright runs an event loop in the main thread
        executor.submit(asyncio.run, run_clients()).result()
