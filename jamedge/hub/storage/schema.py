"""The tables. Each change of a stored name or type needs a new file in migrations/versions.

Python code refers to a column by its `key`, where that differs from the stored name. Times are
Unix seconds.
"""

from sqlalchemy import (
    JSON,
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
)

metadata = MetaData()
_Serial = BigInteger().with_variant(Integer, "sqlite")

devices = Table(
    "devices",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("name", Text, nullable=False, unique=True),
    Column("key", LargeBinary),  # null: revoked, or known only from unsigned files
    Column("revoked", Boolean, nullable=False, default=False),
    Column("changed_s", Double, nullable=False),
    Column("seen_s", Double, key="last_seen_s"),
    Column("due_s", Double, key="offline_deadline_s"),
    Column("told_quiet", Boolean, key="offline_notified", nullable=False, default=False),
    Column("state", Text),
    Column("jammed_bands", Integer, nullable=False, default=0),  # a bit for each of BANDS
    Column("heartbeat", JSON(none_as_null=True)),
    Column("placed_s", BigInteger, key="position_time_s"),
    Column("lat", Double),
    Column("lon", Double),
    Column("pos_sigma_m", Double),
    Column("flagged", BigInteger, key="flagged_count", nullable=False, default=0),
    sqlite_autoincrement=True,
)

boots = Table(  # the latest heartbeat of each boot id, to detect replayed heartbeats
    "boots",
    metadata,
    Column("device_id", BigInteger, primary_key=True),
    Column("boot_id", BigInteger, primary_key=True),
    Column("uptime_s", BigInteger, nullable=False),
)

reports = Table(
    "reports",
    metadata,
    Column("device_id", BigInteger, primary_key=True),
    Column("boot_id", BigInteger, primary_key=True),
    Column("sequence", BigInteger, primary_key=True),
    Column("revision", Integer, nullable=False),
    Column("slot", Integer, nullable=False),  # from `received_s` if `flag` is "time"
    Column("cell", BigInteger, nullable=False),
    Column("flag", Text),
    Column("received_s", BigInteger, nullable=False),
    Column("time_s", BigInteger),
    Column("band", Text, nullable=False),
    Column("lat", Double),
    Column("lon", Double),
    Column("pos_sigma_m", Double),
    Column("i0_n0_db", Double, nullable=False),
    Column("sigma_db", Double, nullable=False),
    Column("bound", Text, nullable=False),
    Column("jammed", Boolean, nullable=False),
    Column("onset", Boolean, nullable=False),
    Index("reports_by_slot", "slot", "cell"),
    sqlite_with_rowid=False,
)

pending_buckets = Table(  # buckets with reports that are not yet clustered
    "pending",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("slot", Integer, nullable=False),
    Column("cell", BigInteger, nullable=False),
    Column("jammed", Boolean, nullable=False),
    sqlite_autoincrement=True,
)

report_aggregates = Table(  # the jammed reports of one device and band, in one cell and slot
    "sightings",
    metadata,
    Column("slot", Integer, primary_key=True),
    Column("cell", BigInteger, primary_key=True),
    Column("device_id", BigInteger, primary_key=True),
    Column("band", Text, primary_key=True),
    Column("first_s", BigInteger, nullable=False),
    Column("last_s", BigInteger, nullable=False),
    Column("reports", BigInteger, key="report_count", nullable=False),
    Column("peak_db", Double, key="peak_i0_n0_db", nullable=False),
    Column("incident_id", BigInteger, nullable=False),
    Index("sightings_by_incident", "incident_id"),
)

incidents = Table(
    "incidents",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("merged_into", BigInteger, key="merged_into_id"),
    Column("stale", Boolean, nullable=False, default=True),
    Column("changes", BigInteger, key="change_count", nullable=False, default=1),
    Column("revision", BigInteger, nullable=False, default=0),  # `change_count` when solved
    Column("solved_s", Double, nullable=False, default=0),
    Column("first_s", BigInteger),
    Column("last_s", BigInteger),
    Column("confirmed", Boolean, nullable=False, default=False),
    # True from the event "incident.started" until "incident.ended".
    Column("told_active", Boolean, key="start_notified", nullable=False, default=False),
    Column("told_located", Boolean, key="location_notified", nullable=False, default=False),
    Column("summary", JSON(none_as_null=True)),  # `IncidentSummary`; null if unsolved or merged
    Column("picture", JSON(none_as_null=True), key="samples"),  # `IncidentSamples`
    Index("incidents_by_end", "last_s"),
    Index("incidents_stale", "stale"),
    Index("incidents_active", "start_notified"),
    sqlite_autoincrement=True,
)

events = Table(
    "events",
    metadata,
    Column("id", _Serial, primary_key=True),
    Column("time_s", Double, nullable=False),
    Column("body", JSON, nullable=False),  # `EventBody`
    Column("unsent", Boolean, key="webhook_pending", nullable=False),
    Index("events_unsent", "webhook_pending", "id"),
    sqlite_autoincrement=True,
)

counters = Table(
    "counters",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", BigInteger, nullable=False),
)

users = Table(
    "users",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", LargeBinary, nullable=False, unique=True),
)

settings = Table(  # written by the running hub, for `jamedge hub enrol`
    "notes",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)
