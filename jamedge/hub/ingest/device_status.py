"""Updates of a device's liveness, state and position from its packets."""

import json
import time
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any

from sqlalchemy import Connection

from jamedge.core.bands import BAND_INDEX
from jamedge.hub.ingest.report_rows import ReportRow
from jamedge.hub.storage.bulk import insert_rows
from jamedge.hub.storage.schema import devices
from jamedge.report.packet import Health

MAX_MISSED_HEARTBEATS = 3
OFFLINE_TIMEOUT_S = 900  # for a device that has sent no heartbeat
_MAX_CLOCK_SKEW_S = 10  # heartbeats are timed by the hub's clock, and reports by the device's
_CHRONOLOGICAL_KEY = attrgetter("time_s", "sequence")

DeviceRow = dict[str, Any]  # a row of `devices` by column key, in column order


def apply_heartbeat(device: DeviceRow, health: Health, now_s: float) -> None:
    """Update `device` from a heartbeat that is not a replay."""
    device["heartbeat"] = health._asdict()
    device["state"] = health.state
    if health.state != "jammed":
        device["jammed_bands"] = 0
    device["last_seen_s"] = now_s  # even if it is earlier, as after a correction of the hub's clock
    _mark_seen(device, now_s)


def apply_reports(device: DeviceRow, rows: Sequence[ReportRow], now_s: float) -> None:
    """Update `device` by the reports' own times, so a backlog or a replay cannot mark it online."""
    valid_rows: list[Any] = sorted((row for row in rows if not row.flag), key=_CHRONOLOGICAL_KEY)
    last_fix = next((row for row in reversed(valid_rows) if row.cell >= 0), None)
    if last_fix and last_fix.time_s >= (device["position_time_s"] or 0):
        device.update(
            position_time_s=min(last_fix.time_s, int(now_s)),
            lat=last_fix.lat,
            lon=last_fix.lon,
            pos_sigma_m=last_fix.pos_sigma_m,
        )
    since_s = (device["last_seen_s"] or 0) - _MAX_CLOCK_SKEW_S
    jammed_by_band = {row.band: row.jammed for row in valid_rows if row.time_s >= since_s}
    for band, jammed in jammed_by_band.items():
        bit = 1 << BAND_INDEX[band]
        device["jammed_bands"] = device["jammed_bands"] & ~bit | bit * jammed
    if jammed_by_band:
        device["state"] = "jammed" if device["jammed_bands"] else "clear"
        _mark_seen(device, min(valid_rows[-1].time_s, now_s))


def write_devices(connection: Connection, changed_devices: Iterable[DeviceRow]) -> None:
    """Write back rows that the caller has read and locked in this transaction."""
    rows = []
    for device in changed_devices:
        encoded = {name: +device[name] for name in ("revoked", "offline_notified")}
        encoded["heartbeat"] = device["heartbeat"] and json.dumps(device["heartbeat"])
        rows.append(tuple((device | encoded | {"changed_s": time.time()}).values()))
    insert_rows(connection, devices, tuple(devices.c.keys()), rows, replace_if="true")


def _mark_seen(device: DeviceRow, time_s: float) -> None:
    device["last_seen_s"] = float(max(device["last_seen_s"] or 0, time_s))
    if device["key"]:
        timeout_s = OFFLINE_TIMEOUT_S
        if heartbeat := device["heartbeat"]:
            timeout_s = MAX_MISSED_HEARTBEATS * max(heartbeat["next_s"], 1)
        device["offline_deadline_s"] = device["last_seen_s"] + timeout_s
