"""Persistent totals of accepted and refused input."""

from collections import Counter

from sqlalchemy import Connection, select

from jamedge.hub.storage.database import Database
from jamedge.hub.storage.schema import counters

REFUSAL_REASONS = {  # counter name: description
    "unknown": "from a device that is not enrolled",
    "unsigned": "written without an enrolment",
    "revoked": "from a revoked device",
    "forged": "altered, or signed with another key",
    "malformed": "malformed",
    "too_new": "from a newer jamedge",
    "oversized": "over the size limit",
    "rate_limited": "over the rate limit",
}


def add_counts(database: Database, connection: Connection, counts: Counter[str]) -> None:
    """Add `counts` to the totals, in the transaction of `connection`."""
    # All workers lock the rows in name order, so they cannot deadlock.
    rows = [{"name": name, "value": value} for name, value in sorted(counts.items()) if value]
    upsert = database.build_upsert(counters)
    total = {"value": counters.c.value + upsert.excluded.value}
    if rows:
        connection.execute(upsert.on_conflict_do_update(index_elements=["name"], set_=total), rows)


def get_counts(connection: Connection) -> Counter[str]:
    """Return the totals by name."""
    return Counter({row.name: row.value for row in connection.execute(select(counters))})
