"""The web page of one incident as a single file, which needs no hub and no network."""

import re
from pathlib import Path

from sqlalchemy import Connection

from jamedge.core.text import read_text_file
from jamedge.hub.models import IncidentDetail, LatLon, encode_json
from jamedge.hub.storage import queries

STATIC_DIRECTORY = Path(__file__).parents[1] / "static"
_ASSET_TAG = re.compile(
    r'<link rel="stylesheet" href="page/(.+?)">|<script src="page/(.+?)"></script>'
)
_MAX_EVENTS = 1000


def render_standalone_page(
    connection: Connection, incident: IncidentDetail, true_position: LatLon | None = None
) -> str:
    """Return the page with its assets and the API's responses embedded.

    The file is meant for sharing, so it omits devices outside the incident, and later positions.

    Args:
        connection: A connection for reading.
        incident: The incident to show.
        true_position: The position of a simulated jammer, to mark on the map.
    """
    last_samples = {sample.device: sample for sample in incident.samples}
    devices = [
        device.model_copy(update={"lat": sample.lat, "lon": sample.lon, "pos_sigma_m": None})
        for device in queries.list_devices(connection).devices
        if (sample := last_samples.get(device.name))
    ]
    responses: dict[str, object] = {
        "status": queries.get_status(connection),
        "devices": {"devices": devices},
        "incidents": [{name: value for name, value in incident if name != "samples"}],
        f"incidents/{incident.id}": incident,
        "events": [
            event
            for event in queries.list_events(connection, _MAX_EVENTS)
            if event.incident and event.incident.id == incident.id
        ],
    }
    if true_position:
        responses["truth"] = true_position
    # With "<" escaped, a device name cannot close the script element.
    responses_json = encode_json(responses).decode().replace("<", "\\u003c")
    head, body = _ASSET_TAG.sub(_inline_asset, _read_asset("index.html")).split("<body>", 1)
    licence = _read_asset("vendor/leaflet-LICENSE.txt")
    script = f'<script id="saved" type="application/json">{responses_json}</script>'
    return f"{head}<body>\n<!-- Leaflet: {licence} -->\n{script}{body}"


def _inline_asset(match: re.Match[str]) -> str:
    tag, name = ("style", match[1]) if match[1] else ("script", match[2])
    return f"<{tag}>{_read_asset(name)}</{tag}>"


def _read_asset(name: str) -> str:
    return read_text_file(STATIC_DIRECTORY / name)
