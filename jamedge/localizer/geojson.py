"""JSON types, and GeoJSON features (RFC 7946)."""

from collections.abc import Mapping, Sequence
from typing import Literal

JsonValue = str | int | float | Sequence["JsonValue"] | Mapping[str, "JsonValue"] | None
JsonObject = dict[str, JsonValue]


def create_feature(
    geometry_type: Literal["Point", "MultiPoint", "LineString", "Polygon"],
    coordinates: JsonValue,
    properties: JsonObject,
) -> JsonObject:
    """Return a GeoJSON feature. Its geometry is null if `coordinates` is empty or None."""
    geometry = {"type": geometry_type, "coordinates": coordinates} if coordinates else None
    return {"type": "Feature", "geometry": geometry, "properties": properties}
