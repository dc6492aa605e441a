"""The first schema."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None

_SERIAL = sa.BigInteger().with_variant(sa.Integer(), "sqlite")


def upgrade() -> None:
    op.create_table(
        "boots",
        sa.Column("device_id", sa.BigInteger(), nullable=False),
        sa.Column("boot_id", sa.BigInteger(), nullable=False),
        sa.Column("uptime_s", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("device_id", "boot_id"),
    )
    op.create_table(
        "counters",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "devices",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("key", sa.LargeBinary()),
        sa.Column("revoked", sa.Boolean(), nullable=False),
        sa.Column("changed_s", sa.Double(), nullable=False),
        sa.Column("seen_s", sa.Double()),
        sa.Column("due_s", sa.Double()),
        sa.Column("told_quiet", sa.Boolean(), nullable=False),
        sa.Column("state", sa.Text()),
        sa.Column("jammed_bands", sa.Integer(), nullable=False),
        sa.Column("heartbeat", sa.JSON(none_as_null=True)),
        sa.Column("placed_s", sa.BigInteger()),
        sa.Column("lat", sa.Double()),
        sa.Column("lon", sa.Double()),
        sa.Column("pos_sigma_m", sa.Double()),
        sa.Column("flagged", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sa.UniqueConstraint("name"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "events",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("time_s", sa.Double(), nullable=False),
        sa.Column("body", sa.JSON(), nullable=False),
        sa.Column("unsent", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("events_unsent", "events", ["unsent", "id"])
    op.create_table(
        "incidents",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("merged_into", sa.BigInteger()),
        sa.Column("stale", sa.Boolean(), nullable=False),
        sa.Column("changes", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.BigInteger(), nullable=False),
        sa.Column("solved_s", sa.Double(), nullable=False),
        sa.Column("first_s", sa.BigInteger()),
        sa.Column("last_s", sa.BigInteger()),
        sa.Column("confirmed", sa.Boolean(), nullable=False),
        sa.Column("told_active", sa.Boolean(), nullable=False),
        sa.Column("told_located", sa.Boolean(), nullable=False),
        sa.Column("summary", sa.JSON(none_as_null=True)),
        sa.Column("picture", sa.JSON(none_as_null=True)),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_index("incidents_active", "incidents", ["told_active"])
    op.create_index("incidents_by_end", "incidents", ["last_s"])
    op.create_index("incidents_stale", "incidents", ["stale"])
    op.create_table(
        "notes",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("value", sa.JSON(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "pending",
        sa.Column("id", _SERIAL, nullable=False),
        sa.Column("slot", sa.Integer(), nullable=False),
        sa.Column("cell", sa.BigInteger(), nullable=False),
        sa.Column("jammed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "reports",
        sa.Column("device_id", sa.BigInteger(), nullable=False),
        sa.Column("boot_id", sa.BigInteger(), nullable=False),
        sa.Column("sequence", sa.BigInteger(), nullable=False),
        sa.Column("revision", sa.Integer(), nullable=False),
        sa.Column("slot", sa.Integer(), nullable=False),
        sa.Column("cell", sa.BigInteger(), nullable=False),
        sa.Column("flag", sa.Text()),
        sa.Column("received_s", sa.BigInteger(), nullable=False),
        sa.Column("time_s", sa.BigInteger()),
        sa.Column("band", sa.Text(), nullable=False),
        sa.Column("lat", sa.Double()),
        sa.Column("lon", sa.Double()),
        sa.Column("pos_sigma_m", sa.Double()),
        sa.Column("i0_n0_db", sa.Double(), nullable=False),
        sa.Column("sigma_db", sa.Double(), nullable=False),
        sa.Column("bound", sa.Text(), nullable=False),
        sa.Column("jammed", sa.Boolean(), nullable=False),
        sa.Column("onset", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("device_id", "boot_id", "sequence"),
        sqlite_with_rowid=False,
    )
    op.create_index("reports_by_slot", "reports", ["slot", "cell"])
    op.create_table(
        "sightings",
        sa.Column("slot", sa.Integer(), nullable=False),
        sa.Column("cell", sa.BigInteger(), nullable=False),
        sa.Column("device_id", sa.BigInteger(), nullable=False),
        sa.Column("band", sa.Text(), nullable=False),
        sa.Column("first_s", sa.BigInteger(), nullable=False),
        sa.Column("last_s", sa.BigInteger(), nullable=False),
        sa.Column("reports", sa.BigInteger(), nullable=False),
        sa.Column("peak_db", sa.Double(), nullable=False),
        sa.Column("incident_id", sa.BigInteger(), nullable=False),
        sa.PrimaryKeyConstraint("slot", "cell", "device_id", "band"),
    )
    op.create_index("sightings_by_incident", "sightings", ["incident_id"])
    op.create_table(
        "users",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("digest", sa.LargeBinary(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
        sa.UniqueConstraint("digest"),
    )
