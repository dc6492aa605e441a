"""Conversion of database rows to the models of the API and the webhook."""

from collections.abc import Sequence
from typing import Any, cast

from jamedge.core.power import convert_i0_n0_to_rss_dbw
from jamedge.core.timestamps import format_time
from jamedge.hub.models import REPORT_FIELDS, Device, Event, Incident, JsonObject, StoredReport
from jamedge.hub.storage.grid import SLOT_S


def is_incident_active(last_s: int, now_s: float) -> bool:
    """Return whether an incident whose last jammed report is at `last_s` is still active."""
    return now_s - last_s <= SLOT_S


def build_incident(row: Any, now_s: float) -> Incident:
    """Convert a row of `incidents` that has a summary."""
    return Incident(
        id=row.id,
        revision=row.revision,
        state="active" if is_incident_active(row.last_s, now_s) else "ended",
        confirmed=row.confirmed,
        **row.summary,
    )


def build_device(row: Any) -> Device:
    """Convert a row of `select_devices`."""
    heartbeat = row.heartbeat or {}
    return Device(
        name=row.name,
        id=row.id,
        health=row.health,
        last_seen=format_time(row.last_seen_s),
        lat=row.lat,
        lon=row.lon,
        pos_sigma_m=row.pos_sigma_m,
        flagged=row.flagged_count,
        uptime_s=heartbeat.get("uptime_s"),
        spooled=heartbeat.get("spooled"),
        dropped=heartbeat.get("dropped"),
        evidence=heartbeat.get("evidence"),
    )


def build_reports(rows: Sequence[Any]) -> list[StoredReport]:
    """Convert rows of `SELECT_REPORTS`."""
    column_names = rows[0]._fields if rows else ()
    return [_build_report(dict(zip(column_names, row, strict=True))) for row in rows]


def _build_report(values: JsonObject) -> StoredReport:
    values["time"] = format_time(values["time_s"])
    values["received"] = format_time(values["received_s"])
    values["rss_db"] = round(convert_i0_n0_to_rss_dbw(values["i0_n0_db"]), 2)
    return cast(StoredReport, {name: values[name] for name in REPORT_FIELDS})


def build_event(row: Any) -> Event:
    """Convert a row of `events`."""
    return Event(id=row.id, time=format_time(row.time_s), **row.body)
