"""GeoJSON and CSV representations of incidents, devices and reports."""

import csv
import io
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any

from jamedge.hub.models import Device, Incident, IncidentDetail, Jammer, JsonObject, Sample
from jamedge.report.csv_writer import escape_formula

JAMMER_FIELDS = (
    *("id", "state", "confirmed", "start", "end", "bands", "witnesses", "reports"),
    *("peak_i0_n0_db", "status", "lat", "lon", "radius95_m"),
)

CsvPages = Iterable[Iterable[Mapping[str, Any]]]


def build_feature_collection(features: Iterable[JsonObject]) -> JsonObject:
    """Return a GeoJSON FeatureCollection."""
    return {"type": "FeatureCollection", "features": list(features)}


def build_point_feature(kind: str, item: Device | Sample) -> JsonObject:
    """Return a feature at the position of `item`, with its fields as properties."""
    return _build_feature(kind, _build_point(item), item.to_dict())


def iterate_incident_features(incident: Incident) -> Iterator[JsonObject]:
    """Yield each jammer's estimate, region and track, and then any samples."""
    for jammer in incident.jammers:
        properties = _build_jammer_row(incident, jammer)
        yield _build_feature("estimate", _build_point(jammer), properties)
        for kind, geometry in (("region", jammer.region), ("track", jammer.track)):
            if geometry:
                yield _build_feature(kind, geometry.to_dict(), properties)
    if isinstance(incident, IncidentDetail):
        for sample in incident.samples:
            yield build_point_feature("report", sample)


def _build_point(item: Device | Sample | Jammer) -> JsonObject | None:
    return None if item.lat is None else {"type": "Point", "coordinates": [item.lon, item.lat]}


def _build_feature(kind: str, geometry: JsonObject | None, properties: JsonObject) -> JsonObject:
    return {"type": "Feature", "geometry": geometry, "properties": {"kind": kind} | properties}


def build_jammer_rows(incidents: Iterable[Incident]) -> list[JsonObject]:
    """Return a row of `JAMMER_FIELDS` for each jammer."""
    return [
        _build_jammer_row(incident, jammer) for incident in incidents for jammer in incident.jammers
    ]


def _build_jammer_row(incident: Incident, jammer: Jammer) -> JsonObject:
    values = dict(jammer) | dict(incident) | {"bands": " ".join(jammer.bands or incident.bands)}
    return {name: values[name] for name in JAMMER_FIELDS}


def iterate_csv_chunks(fields: Sequence[str], pages: CsvPages) -> Iterator[str]:
    """Yield the header, and then the text of each page of rows."""
    yield ",".join(fields) + "\r\n"
    for page in pages:
        text = io.StringIO()
        csv.writer(text).writerows([_format_cell(row[name]) for name in fields] for row in page)
        yield text.getvalue()


def _format_cell(value: Any) -> Any:
    if isinstance(value, str):
        return escape_formula(value)
    return int(value) if isinstance(value, bool) else value
