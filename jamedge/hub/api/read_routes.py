"""The HTTP routes that read. See docs/hub-api.md.

A route's docstring is its description in /v1/openapi.json. Routes return encoded responses, so
`response_model` only documents them and FastAPI does not validate them a second time.
"""

from collections.abc import Iterator, Sequence
from datetime import UTC, datetime
from itertools import chain, islice
from typing import Annotated, Any

from fastapi import APIRouter, Depends, HTTPException, Path, Query, Request, Response
from fastapi.responses import FileResponse, StreamingResponse

from jamedge.hub.api import exports
from jamedge.hub.api.authentication import authenticate_reader
from jamedge.hub.api.standalone_page import STATIC_DIRECTORY, render_standalone_page
from jamedge.hub.models import (
    REPORT_FIELDS,
    DeviceList,
    Event,
    Incident,
    IncidentDetail,
    JsonObject,
    Status,
    StoredReport,
    Tiles,
    encode_json,
)
from jamedge.hub.settings import Settings
from jamedge.hub.storage import queries
from jamedge.hub.storage.database import Database

_ASSET_TYPES = {".js": "text/javascript", ".css": "text/css", ".txt": "text/plain"}
_REPORTS_PER_CHUNK = 1000

router = APIRouter(dependencies=[Depends(authenticate_reader)])


async def _get_database(request: Request) -> Database:
    database: Database = request.app.state.database
    return database


DatabaseDependency = Annotated[Database, Depends(_get_database)]
Limit = Annotated[int, Query(ge=1, le=100_000)]


def _load_incident(
    database: DatabaseDependency, incident_id: Annotated[int, Path(alias="number", ge=0, lt=2**63)]
) -> IncidentDetail:
    with database.connect() as connection:
        incident = queries.get_incident(connection, incident_id)
    if incident is None:
        raise HTTPException(404, f"there is no incident {incident_id}")
    return incident


def _load_incidents(
    database: DatabaseDependency,
    limit: Limit = 1000,
    since: datetime | None = None,
    until: datetime | None = None,
) -> list[Incident]:
    since_s, until_s = _convert_to_unix_s(since), _convert_to_unix_s(until)
    with database.connect() as connection:
        return queries.list_incidents(connection, limit, since_s, until_s)


def _load_report_pages(
    database: DatabaseDependency,
    device: Annotated[str | None, Query(pattern=r"^[^\x00]*$")] = None,
    since: datetime | None = None,
    until: datetime | None = None,
    flagged: bool | None = None,
) -> Iterator[list[StoredReport]]:
    since_s, until_s = _convert_to_unix_s(since), _convert_to_unix_s(until)
    return queries.iterate_report_pages(database, device, since_s, until_s, flagged)


RequestedIncident = Annotated[IncidentDetail, Depends(_load_incident)]
RequestedIncidents = Annotated[list[Incident], Depends(_load_incidents)]
RequestedReportPages = Annotated[Iterator[list[StoredReport]], Depends(_load_report_pages)]


@router.get("/", include_in_schema=False)
def get_page() -> Response:
    return FileResponse(STATIC_DIRECTORY / "index.html")


@router.get("/page/{name:path}", include_in_schema=False)
def get_asset(name: str) -> Response:
    for path in STATIC_DIRECTORY.rglob("*.*"):
        if path.relative_to(STATIC_DIRECTORY).as_posix() == name:
            return FileResponse(path, media_type=_ASSET_TYPES.get(path.suffix))
    raise HTTPException(404)


@router.get("/v1/openapi.json", include_in_schema=False)
def get_openapi_document(request: Request) -> Response:
    return _create_json_response(request.app.openapi())


@router.get("/v1/status", response_model=Status)
def get_status(database: DatabaseDependency, request: Request) -> Response:
    """Devices by health, active incidents, and counts of stored and refused input."""
    settings: Settings = request.app.state.settings
    with database.connect() as connection:
        status = queries.get_status(connection)
    credit = settings.tiles_credit.encode(errors="replace").decode()  # argv may not be UTF-8
    status.tiles = Tiles(url=settings.tiles_url, credit=credit) if settings.tiles_url else None
    return _create_json_response(status)


@router.get("/v1/devices", response_model=DeviceList)
def list_devices(
    database: DatabaseDependency, changed_since: Annotated[float, Query(allow_inf_nan=False)] = 0
) -> Response:
    """All devices, or those that changed since the `as_of` of an earlier response."""
    with database.connect() as connection:
        return _create_json_response(queries.list_devices(connection, changed_since))


@router.get("/v1/devices.geojson")
def export_devices_geojson(database: DatabaseDependency) -> Response:
    """Each device at its last position."""
    with database.connect() as connection:
        devices = queries.list_devices(connection).devices
    features = (exports.build_point_feature("device", device) for device in devices)
    return _create_geojson_response(features)


@router.get("/v1/incidents", response_model=list[Incident])
def list_incidents(incidents: RequestedIncidents) -> Response:
    """Confirmed active incidents first, then the others by descending end time."""
    return _create_json_response(incidents)


@router.get("/v1/incidents.geojson")
def export_incidents_geojson(incidents: RequestedIncidents) -> Response:
    """The estimate, region and track of each jammer."""
    features = chain.from_iterable(map(exports.iterate_incident_features, incidents))
    return _create_geojson_response(features)


@router.get("/v1/incidents.csv")
def export_incidents_csv(incidents: RequestedIncidents) -> Response:
    """A row for each jammer."""
    return _create_csv_response(exports.JAMMER_FIELDS, [exports.build_jammer_rows(incidents)])


@router.get("/v1/incidents/{number}.geojson")
def export_incident_geojson(incident: RequestedIncident) -> Response:
    """The incident's jammers and samples."""
    return _create_geojson_response(exports.iterate_incident_features(incident))


@router.get("/v1/incidents/{number}.csv")
def export_incident_csv(database: DatabaseDependency, incident: RequestedIncident) -> Response:
    """The incident's reports and the non-detections around them, as input for `jamedge locate`."""
    pages = queries.iterate_incident_report_pages(database, incident.id)
    return _create_csv_response(REPORT_FIELDS, pages)


@router.get("/v1/incidents/{number}.html")
def export_incident_page(database: DatabaseDependency, incident: RequestedIncident) -> Response:
    """The map as one self-contained file."""
    with database.connect() as connection:
        html = render_standalone_page(connection, incident)
    headers = {"Content-Disposition": f'attachment; filename="incident-{incident.id}.html"'}
    return Response(html, headers=headers, media_type="text/html")


@router.get("/v1/incidents/{number}", response_model=IncidentDetail)
def get_incident(incident: RequestedIncident) -> Response:
    """An incident with samples of its reports, or the incident that it was merged into."""
    return _create_json_response(incident)


@router.get("/v1/reports", response_model=list[StoredReport])
def list_reports(
    pages: RequestedReportPages, limit: Annotated[int | None, Query(ge=1, lt=2**31)] = None
) -> Response:
    """Stored reports, including flagged ones."""
    reports = islice(chain.from_iterable(pages), limit)
    return StreamingResponse(_iterate_json_chunks(reports), media_type="application/json")


@router.get("/v1/reports.csv")
def export_reports_csv(pages: RequestedReportPages) -> Response:
    """Stored reports, including flagged ones."""
    return _create_csv_response(REPORT_FIELDS, pages)


@router.get("/v1/events", response_model=list[Event])
def list_events(
    database: DatabaseDependency,
    limit: Limit = 100,
    after: Annotated[int | None, Query(ge=0, lt=2**63)] = None,
) -> Response:
    """The webhook's events: newest first, or those after the id `after`, oldest first."""
    with database.connect() as connection:
        return _create_json_response(queries.list_events(connection, limit, after))


def _convert_to_unix_s(instant: datetime | None) -> float | None:
    return None if instant is None else instant.replace(tzinfo=instant.tzinfo or UTC).timestamp()


def _create_json_response(content: Any, media_type: str = "application/json") -> Response:
    return Response(encode_json(content), media_type=media_type)


def _create_geojson_response(features: Iterator[JsonObject]) -> Response:
    return _create_json_response(exports.build_feature_collection(features), "application/geo+json")


def _create_csv_response(fields: Sequence[str], pages: exports.CsvPages) -> Response:
    return StreamingResponse(exports.iterate_csv_chunks(fields, pages), media_type="text/csv")


def _iterate_json_chunks(reports: Iterator[StoredReport]) -> Iterator[bytes]:
    yield b"["
    separator = b""
    while chunk := list(islice(reports, _REPORTS_PER_CHUNK)):
        yield separator + encode_json(chunk)[1:-1]
        separator = b","
    yield b"]"
