"""The localizer's result for one jammer position."""

from dataclasses import dataclass
from typing import Literal

from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.posterior import Posterior
from jamedge.localizer.geojson import JsonObject, JsonValue, create_feature
from jamedge.localizer.inputs.local_frame import LocalFrame
from jamedge.localizer.method_names import EstimatorName

Status = Literal["ok", "mirror", "too_few", "one_place", "no_jammer", "no_reports"]
Point = tuple[float, float]  # east first, as in GeoJSON: (lon, lat) or (x_m, y_m)

# These texts are values of the JSON key "message", so they are part of the output format.
_STATUS_MESSAGES: dict[Status, str] = {
    "ok": "located",
    "mirror": "the reports lie along one line, so the jammer may be on either side of it",
    "too_few": "heard in too few places to fix a position; three are needed",
    "one_place": "heard in one place only, so the jammer is somewhere around it",
    "no_jammer": "the reports show no jammer",
    "no_reports": "no report has both a position and a level",
}


@dataclass(frozen=True)
class Estimate:
    """A jammer's position and its uncertainty, in the coordinates of the input reports.

    Every point is east first, as in GeoJSON: `(lon, lat)` in WGS 84 degrees if `geographic` is
    true, and otherwise `(x_m, y_m)`. Unless `status` is "ok", the position is approximate or None.
    """

    status: Status
    """Whether the reports determine a position.

    - "ok": they do.
    - "mirror": they are collinear, so the side is ambiguous. `radius95_m` covers both `mirrors`.
    - "too_few", "one_place": the detections are at two positions, or at one.
    - "no_jammer": there is no detection, or the levels are consistent with receiver noise.
    - "no_reports": no report has both a position and a level.
    """
    geographic: bool
    """True if the reports gave `lat` and `lon`; False if they gave `x_m` and `y_m`."""
    point: Point | None = None
    """The estimated position, or None if there is no detection."""
    radius95_m: float | None = None
    """The radius of the circle around `point` that contains the jammer with 95% probability."""
    region: tuple[Point, ...] = ()
    """An ellipse that contains the jammer with 95% probability, as a closed anticlockwise ring."""
    mirrors: tuple[Point, ...] = ()
    """With status "mirror", the most likely point on each side of the line. Otherwise empty."""
    witnesses: int = 0
    """The number of observations with a detection: one for each device at each position."""
    devices: int = 0
    """The number of devices with a detection."""
    method: EstimatorName = ""
    """The estimator that produced `point`. Empty if none ran, or if it was a caller's function."""

    @property
    def lat(self) -> float | None:
        """WGS 84 latitude in degrees, or None if there is no position or it is in metres."""
        return self.point[1] if self.point and self.geographic else None

    @property
    def lon(self) -> float | None:
        """WGS 84 longitude in degrees, or None if there is no position or it is in metres."""
        return self.point[0] if self.point and self.geographic else None

    @property
    def x_m(self) -> float | None:
        """Metres east of the input's origin, or None if there is no position in metres."""
        return self.point[0] if self.point and not self.geographic else None

    @property
    def y_m(self) -> float | None:
        """Metres north of the input's origin, or None if there is no position in metres."""
        return self.point[1] if self.point and not self.geographic else None

    @property
    def message(self) -> str:
        """A one-line description of `status`."""
        return _STATUS_MESSAGES[self.status]

    def get_position_fields(self) -> dict[str, float | None]:
        """Return `lat` and `lon`, or `x_m` and `y_m`, and then `radius95_m`."""
        return self._get_coordinate_fields(self.point) | {"radius95_m": self.radius95_m}

    def as_dict(self) -> JsonObject:
        """Return the estimate's fields in `jamedge locate --json`, which omit `region`."""
        fields: JsonObject = {
            **self.get_position_fields(),
            "status": self.status,
            "message": self.message,
            "witnesses": self.witnesses,
            "devices": self.devices,
            "method": self.method,
        }
        if self.mirrors:
            fields["mirrors"] = [self._get_coordinate_fields(point) for point in self.mirrors]
        return fields

    def as_geojson_features(self, **properties: JsonValue) -> list[JsonObject]:
        """Return a GeoJSON feature for `point`, and for `region` and `mirrors` if present.

        Args:
            **properties: Added to each feature, before the fields of `as_dict` and the property
                `kind`, which is "estimate", "region" or "mirrors".
        """
        properties |= self.as_dict()
        features = [create_feature("Point", self.point, properties | {"kind": "estimate"})]
        if self.region:
            features += [create_feature("Polygon", [self.region], properties | {"kind": "region"})]
        if self.mirrors:
            properties["kind"] = "mirrors"
            features += [create_feature("MultiPoint", self.mirrors, properties)]
        return features

    def _get_coordinate_fields(self, point: Point | None) -> dict[str, float | None]:
        east, north = point or (None, None)
        return {"lat": north, "lon": east} if self.geographic else {"x_m": east, "y_m": north}


def create_estimate(
    status: Status,
    posterior: Posterior,
    frame: LocalFrame,
    method: EstimatorName = "",
    mirrors_m: Floats | None = None,
) -> Estimate:
    """Convert `posterior` and `mirrors_m` from `frame` to the coordinates of the input."""
    (point,) = _convert_to_points(frame, posterior.point_estimate_m[None])
    return Estimate(
        status=status,
        geographic=frame.geographic,
        point=point,
        radius95_m=round(posterior.radius95_m, 3),
        region=_convert_to_points(frame, posterior.compute_ellipse_m()),
        mirrors=() if mirrors_m is None else _convert_to_points(frame, mirrors_m),
        method=method,
    )


def _convert_to_points(frame: LocalFrame, xy_m: Floats) -> tuple[Point, ...]:
    """Return `xy_m` in the coordinates of the input, rounded to about a millimetre."""
    points = frame.from_metres(xy_m.astype(float)).round(8 if frame.geographic else 3)
    return tuple((east, north) for east, north in points.tolist())
