"""Computation of an incident's summary, jammers and map samples from its reports."""

import logging
import math
from typing import Any

import numpy as np

from jamedge import localizer
from jamedge.core.bands import BANDS
from jamedge.core.power import RSS_OFFSET_DB
from jamedge.core.timestamps import format_time
from jamedge.hub.models import IncidentSamples, IncidentSummary, Jammer, LineString, Polygon, Sample
from jamedge.hub.storage.grid import compute_distance_m
from jamedge.hub.storage.incident_reports import IncidentReports
from jamedge.localizer import find_jammers

MAX_SAMPLES = 3000
MAX_TIMELINE_STEPS = 200
MAX_JAMMERS = 20
_LOCATED_STATUSES = ("ok", "mirror")

_Columns = dict[str, Any]  # the values of each column, by name

log = logging.getLogger(__name__)


def solve_incident(
    incident_reports: IncidentReports, rows: list[Any]
) -> tuple[IncidentSummary, IncidentSamples]:
    """Summarize and localize an incident. `rows` is the result of `sample_reports`."""
    aggregates = incident_reports.aggregates
    columns = dict(zip(rows[0]._fields, zip(*rows, strict=True), strict=True)) if rows else {}
    bands = {aggregate.band for aggregate in aggregates}
    summary = IncidentSummary(
        start=format_time(incident_reports.first_s),
        end=format_time(incident_reports.last_s),
        bands=[band for band in BANDS if band in bands],
        witnesses=len({aggregate.device_id for aggregate in aggregates}),
        reports=sum(aggregate.report_count for aggregate in aggregates),
        peak_i0_n0_db=max(aggregate.peak_i0_n0_db for aggregate in aggregates),
        jammers=_locate_jammers(columns),
    )
    return summary, _select_samples(columns, incident_reports, bands)


def _locate_jammers(columns: _Columns) -> list[Jammer]:
    if all(lat is None for lat in columns.get("lat", ())):
        return [_create_unlocated("no_reports", "the device that heard it has no position")]
    inputs = {name: columns[name] for name in ("device", "band", "bound", "jammed")}
    for name in ("lat", "lon", "pos_sigma_m", "sigma_db"):
        inputs[name] = np.array(columns[name], float)
    inputs["time"] = np.array(columns["time_s"], float)
    inputs["rss_db"] = np.array(columns["i0_n0_db"]) + RSS_OFFSET_DB
    try:
        jammers = list(map(_convert_jammer, find_jammers(inputs)))  # validation rejects NaN
    except Exception:  # the incident must still be published
        log.exception("the localizer failed")
        return [_create_unlocated("failed", "the localizer failed; see the hub's log")]
    merged = _merge_jammers(jammers)
    return merged or [_create_unlocated("no_jammer", "the reports give no position")]


def _create_unlocated(status: str, message: str) -> Jammer:
    return Jammer(
        lat=None,
        lon=None,
        radius95_m=None,
        status=status,
        message=message,
        located=False,
        bands=[],
        region=None,
        track=None,
    )


def _convert_jammer(jammer: localizer.Jammer) -> Jammer:
    track = [estimate.point for _, estimate in jammer.track if estimate.point]
    ring = list(jammer.estimate.region)
    fields: dict[str, Any] = jammer.as_dict()  # pydantic validates the types
    for replaced_key in ("band", "track"):
        fields.pop(replaced_key, None)
    return Jammer(
        **fields,
        located=jammer.estimate.status in _LOCATED_STATUSES,
        bands=[jammer.band],
        region=Polygon(type="Polygon", coordinates=[ring]) if ring else None,
        track=LineString(type="LineString", coordinates=track) if len(track) > 1 else None,
    )


def _merge_jammers(jammers: list[Jammer]) -> list[Jammer]:
    """Merge overlapping estimates, because the localizer gives one for each band and burst.

    The result has the position of the located estimate with the most observations.
    """
    positioned = [jammer for jammer in jammers if jammer.lat is not None]
    positioned.sort(key=lambda jammer: (jammer.located, jammer.witnesses), reverse=True)
    merged: list[Jammer] = []
    for jammer in positioned:
        target = next((other for other in merged if _is_overlapping(jammer, other)), None)
        if target:
            target.bands = [band for band in BANDS if band in target.bands + jammer.bands]
            target.start = min(target.start, jammer.start)
            target.end = max(target.end, jammer.end)
        elif len(merged) < MAX_JAMMERS:
            merged.append(jammer)
    return merged or jammers[:1]


def _is_overlapping(first: Jammer, second: Jammer) -> bool:
    distance_m = compute_distance_m(first.get_position(), second.get_position())
    return distance_m <= (first.radius95_m or math.inf) + (second.radius95_m or math.inf)


def _select_samples(
    columns: _Columns, incident_reports: IncidentReports, bands: set[str]
) -> IncidentSamples:
    """Return the strongest report on `bands` of each device in each time step."""
    if not columns:
        return IncidentSamples(step_s=1, samples=[])
    names, times_s, jammed = columns["device"], columns["time_s"], columns["jammed"]
    first_s = incident_reports.first_s
    step_count = max(1, min(MAX_TIMELINE_STEPS, MAX_SAMPLES // len(set(names))))
    step_s = math.ceil((incident_reports.last_s - first_s + 1) / step_count)
    strongest_indices = {
        (names[index], (times_s[index] - first_s) // step_s): index
        for index in np.lexsort((columns["i0_n0_db"], jammed)).tolist()  # weakest first
        if columns["band"][index] in bands
    }
    indices = sorted(strongest_indices.values(), key=lambda index: not jammed[index])[:MAX_SAMPLES]
    fields = [name for name in Sample.model_fields if name != "time"]
    samples = [
        Sample(time=format_time(times_s[index]), **{name: columns[name][index] for name in fields})
        for index in sorted(indices)
    ]
    return IncidentSamples(step_s=step_s, samples=samples)
