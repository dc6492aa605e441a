"""The JSON of the HTTP API and the webhook. See docs/hub-api.md.

Field names are JSON keys. `IncidentSummary`, `IncidentSamples` and `EventBody` are also stored in
the database, so they must accept what every released version wrote. An optional field that was
never set is omitted from the JSON, and one that was set to None is null.
"""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter
from typing_extensions import TypedDict  # pydantic rejects `typing.TypedDict` on Python 3.11

from jamedge.core.report import Bound

JsonObject = dict[str, Any]
Timestamp = Annotated[str, Field(json_schema_extra={"format": "date-time"})]
DeviceHealth = Literal["clear", "jammed", "no_signal", "quiet", "new", "imported", "revoked"]
EventKind = Literal[
    "incident.started",
    "incident.confirmed",
    "incident.located",
    "incident.ended",
    "incident.updated",
    "incident.merged",
    "incident.withdrawn",
    "device.quiet",
    "device.back",
]

_SERIALIZER: TypeAdapter[Any] = TypeAdapter(Any)


def encode_json(content: Any) -> bytes:
    """Serialize a model, or lists and dicts that may contain models, as compact ASCII JSON."""
    return _SERIALIZER.dump_json(content, exclude_unset=True, ensure_ascii=True)


class Model(BaseModel):
    model_config = ConfigDict(allow_inf_nan=False)  # JSON cannot represent them

    def to_dict(self) -> JsonObject:
        """Return the fields that were set, as JSON types."""
        return self.model_dump(mode="json", exclude_unset=True)


class LatLon(Model):
    """WGS 84 degrees."""

    lat: float
    lon: float


class Polygon(Model):
    """A GeoJSON geometry. Each coordinate is longitude, latitude."""

    type: Literal["Polygon"]
    coordinates: list[list[tuple[float, float]]]


class LineString(Model):
    """A GeoJSON geometry. Each coordinate is longitude, latitude."""

    type: Literal["LineString"]
    coordinates: list[tuple[float, float]]


class Jammer(Model):
    """A jammer's estimated position. Unless `located` is true, it is approximate or null."""

    model_config = ConfigDict(extra="allow")  # every field of the localizer's JSON is passed on

    lat: float | None
    lon: float | None
    radius95_m: float | None
    status: str = Field(description="The localizer's status, or `failed`.")
    message: str = Field(description="An explanation of `status`.")
    witnesses: int = Field(
        default_factory=int, description="Detections, counted per device and position."
    )
    devices: int = Field(default_factory=int, description="The number of devices that detected it.")
    method: str = Field(default_factory=str, description="The estimator.")
    mirrors: list[LatLon] = Field(
        default_factory=list, description="With status `mirror`: both candidates."
    )
    start: Timestamp = Field(default_factory=str, description="The first detection.")
    end: Timestamp = Field(default_factory=str, description="The last detection.")
    located: bool
    bands: list[str]
    region: Polygon | None = Field(description="Contains the jammer with 95% probability.")
    track: LineString | None = Field(description="The path of a moving jammer.")

    def get_position(self) -> tuple[float, float]:
        """Return latitude and longitude, which must not be None."""
        assert self.lat is not None and self.lon is not None
        return self.lat, self.lon


class IncidentSummary(Model):
    """The part of an incident that is computed from its reports."""

    start: Timestamp = Field(description="The first jammed report.")
    end: Timestamp = Field(description="The last jammed report so far.")
    bands: list[str]
    witnesses: int = Field(description="The number of devices with a jammed report.")
    reports: int = Field(description="The number of jammed reports.")
    peak_i0_n0_db: float
    jammers: list[Jammer] = Field(description="Never empty.")


class _IncidentHeader(Model):
    id: int
    revision: int = Field(description="Increases with each update.")
    state: Literal["active", "ended"]
    confirmed: bool = Field(description="Whether two or more devices detected it.")


class Incident(IncidentSummary, _IncidentHeader):
    """Jammed reports that are close in space and time, with the estimated jammers."""


class Sample(Model):
    """The strongest report of one device in one interval of `step_s` seconds."""

    time: Timestamp
    device: str
    band: str
    lat: float | None
    lon: float | None
    i0_n0_db: float
    bound: Bound
    jammed: bool


class IncidentSamples(Model):
    """A bounded selection of an incident's reports, for the map and the timeline."""

    step_s: int
    samples: list[Sample]


class IncidentDetail(IncidentSamples, Incident):
    """An incident with samples of its reports."""


class Device(Model):
    """A device and its last position. The last four fields are from its last heartbeat."""

    name: str
    id: int
    health: DeviceHealth
    last_seen: Timestamp | None
    lat: float | None
    lon: float | None
    pos_sigma_m: float | None
    flagged: int = Field(description="The number of its reports that were flagged.")
    uptime_s: int | None
    spooled: int | None = Field(description="The number of reports in its spool.")
    dropped: int | None = Field(description="The number of reports evicted from its spool.")
    evidence: list[str] | None = Field(description="The measurements that its receiver provides.")


class DeviceList(Model):
    """Devices in name order."""

    as_of: float = Field(description="Unix seconds. Pass it as `changed_since` to poll.")
    devices: list[Device]


# A TypedDict, because exports stream millions of these and typed columns need no validation.
class StoredReport(TypedDict):
    """The highest revision of a report, with its plausibility `flag` and time of arrival."""

    time: Timestamp | None
    device: str
    band: str
    lat: float | None
    lon: float | None
    pos_sigma_m: float | None
    rss_db: float
    sigma_db: float
    bound: Bound
    i0_n0_db: float
    jammed: bool
    onset: bool
    boot_id: int
    sequence: int
    revision: int
    flag: Literal["time", "position"] | None
    received: Timestamp


REPORT_FIELDS = tuple(StoredReport.__annotations__)


class EventIncident(Incident):
    """An incident at the time of an event."""

    merged_into: int | None = Field(
        default=None, description="Only in `incident.merged`, and null in `incident.withdrawn`."
    )


class EventBody(Model):
    """A change of state. It has either `incident` or `device`."""

    kind: EventKind
    summary: str = Field(description="One line for display.")
    incident: EventIncident | None = None
    device: Device | None = None


class _EventHeader(Model):
    id: int
    time: Timestamp


class Event(EventBody, _EventHeader):
    """A change of state, as posted to the webhook. It has either `incident` or `device`."""


class IncidentCounts(Model):
    """The number of active incidents, and of the confirmed ones among them."""

    active: int
    confirmed: int


class Counters(Model):
    """Totals since the database was created."""

    packets: int = Field(description="Accepted packets, including heartbeats.")
    stored: int = Field(description="New reports.")
    revised: int = Field(description="Reports that replaced a lower revision.")
    repeated: int = Field(description="Duplicate reports.")
    flagged: int = Field(description="Implausible reports.")
    refused: dict[str, int] = Field(description="Refused packets or uploads, by reason.")


class Tiles(Model):
    """The base map."""

    url: str
    credit: str


class Status(Model):
    """The hub's clock and totals."""

    version: str
    time: Timestamp
    devices: dict[DeviceHealth, int]
    incidents: IncidentCounts
    counters: Counters
    tiles: Tiles | None = None


class LorawanResult(Model):
    """The result of one LoRaWAN uplink."""

    stored: int = Field(description="The number of stored packets.")
    refused: list[str] = Field(description="The reason for each refused packet.")


class HealthCheck(Model):
    """Whether this worker can accept uploads."""

    ok: bool
