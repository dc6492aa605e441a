"""Assignment of reports to incidents.

Jammed reports in adjacent cells and at most `SLOT_S` apart are connected, and an incident is a
connected component. The result depends only on the stored reports, not on their order of arrival
or on which worker computes it.
"""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any, NamedTuple

from sqlalchemy import ColumnElement, Connection, bindparam, delete, func, insert, select, update

from jamedge.hub.storage.database import build_in_clause
from jamedge.hub.storage.grid import SLOT_S, get_neighbourhood
from jamedge.hub.storage.schema import incidents, pending_buckets, report_aggregates, reports

_MAX_PENDING_ROWS = 5000  # per transaction
_UNASSIGNED = 0  # the incident id of an aggregate that is not yet clustered

_Bucket = tuple[int, int]  # slot, cell


class _Node(NamedTuple):
    """The aggregates of one bucket."""

    first_s: int
    last_s: int
    incident_ids: frozenset[int]  # may include `_UNASSIGNED`


def cluster_pending_reports(connection: Connection) -> dict[int, int | None]:
    """Assign new reports to incidents, and mark those incidents stale.

    Returns:
        For the id of each incident that no longer exists, the id that it was merged into, or None.
    """
    query = select(pending_buckets).order_by(pending_buckets.c.id).limit(_MAX_PENDING_ROWS)
    pending = connection.execute(query).all()
    is_processed = build_in_clause(pending_buckets.c.id, (row.id for row in pending))
    connection.execute(delete(pending_buckets).where(is_processed))
    jammed = {(row.slot, row.cell) for row in pending if row.jammed}
    unjammed = {(row.slot, row.cell) for row in pending if not row.jammed}
    previous_ids = _rebuild_aggregates(connection, jammed)

    slots = {slot + offset for slot, _ in jammed for offset in (-1, 0, 1)}
    slots |= {slot for slot, _ in unjammed}
    nearby = _load_nodes(connection, build_in_clause(report_aggregates.c.slot, slots))
    affected_ids = previous_ids.union(
        *(nearby[bucket].incident_ids for bucket in _iterate_adjacent(jammed) if bucket in nearby)
    )
    affected_ids.discard(_UNASSIGNED)
    nodes = {bucket: nearby[bucket] for bucket in jammed if bucket in nearby}
    nodes |= _load_nodes(connection, build_in_clause(report_aggregates.c.incident_id, affected_ids))
    stale_ids, removed = _assign_incidents(connection, nodes, affected_ids)

    # A non-detection changes no cluster, but it is input to the localization of those nearby.
    for (slot, cell), node in nearby.items():
        if (slot, cell) not in nodes and any(
            (slot, neighbour) in unjammed for neighbour in get_neighbourhood(cell)
        ):
            stale_ids |= node.incident_ids
    mark_stale = update(incidents).values(stale=True, change_count=incidents.c.change_count + 1)
    connection.execute(mark_stale.where(build_in_clause(incidents.c.id, stale_ids)))
    return removed


def _rebuild_aggregates(connection: Connection, buckets: set[_Bucket]) -> set[int]:
    """Aggregate the jammed reports in `buckets` again, and return their previous incident ids."""
    previous_ids: set[int] = set()
    for slot, group in groupby(sorted(buckets), key=lambda bucket: bucket[0]):
        cells = [cell for _, cell in group]
        delete_previous = delete(report_aggregates).where(
            report_aggregates.c.slot == slot, build_in_clause(report_aggregates.c.cell, cells)
        )
        previous = connection.execute(delete_previous.returning(*report_aggregates.c)).all()
        previous_ids.update(row.incident_id for row in previous)
        # A revision may move a device to another cell, and its incident id moves with it.
        id_by_device = {row.device_id: row.incident_id for row in previous}
        id_by_cell = {row.cell: row.incident_id for row in previous}
        key = reports.c.slot, reports.c.cell, reports.c.device_id, reports.c.band
        query = select(
            *key,
            func.min(reports.c.time_s).label("first_s"),
            func.max(reports.c.time_s).label("last_s"),
            func.count().label("report_count"),
            func.max(reports.c.i0_n0_db).label("peak_i0_n0_db"),
        ).where(reports.c.slot == slot, build_in_clause(reports.c.cell, cells))
        query = query.where(reports.c.jammed, reports.c.flag.is_(None)).group_by(*key)
        aggregates = []
        for row in connection.execute(query):
            incident_id = id_by_cell.get(row.cell) or id_by_device.get(row.device_id, _UNASSIGNED)
            aggregates.append(row._asdict() | {"incident_id": incident_id})
        if aggregates:
            connection.execute(insert(report_aggregates), aggregates)
    return previous_ids


def _load_nodes(connection: Connection, condition: ColumnElement[bool]) -> dict[_Bucket, _Node]:
    columns = report_aggregates.c
    key = columns.slot, columns.cell, columns.incident_id
    query = select(*key, func.min(columns.first_s), func.max(columns.last_s))
    nodes: dict[_Bucket, _Node] = {}
    for slot, cell, incident_id, first_s, last_s in connection.execute(
        query.where(condition).group_by(*key)
    ):
        node = nodes.get((slot, cell), _Node(first_s, last_s, frozenset()))
        nodes[slot, cell] = _Node(
            min(node.first_s, first_s), max(node.last_s, last_s), node.incident_ids | {incident_id}
        )
    return nodes


def _iterate_adjacent(buckets: Iterable[_Bucket]) -> Iterator[_Bucket]:
    for slot, cell in buckets:
        for neighbour in get_neighbourhood(cell):
            yield from ((slot - 1, neighbour), (slot, neighbour), (slot + 1, neighbour))


def _find_components(nodes: dict[_Bucket, _Node]) -> Iterator[list[_Bucket]]:
    unvisited = dict(nodes)
    for root in sorted(nodes):
        if unvisited.pop(root, None):
            component = [root]
            for bucket in component:  # a breadth-first search: the list is also the queue
                node = nodes[bucket]
                for adjacent in _iterate_adjacent([bucket]):
                    if (other := unvisited.get(adjacent)) and (
                        max(other.first_s - node.last_s, node.first_s - other.last_s) <= SLOT_S
                    ):
                        component.append(adjacent)
                        del unvisited[adjacent]
            yield component


def _assign_incidents(
    connection: Connection, nodes: dict[_Bucket, _Node], affected_ids: set[int]
) -> tuple[set[int], dict[int, int | None]]:
    """Give each component its lowest unused incident id, or a new one.

    Returns:
        The assigned ids, and the result of `cluster_pending_reports`.
    """
    assigned_ids: set[int] = set()
    merged_into_ids: dict[int, int] = {}
    updates: list[dict[str, Any]] = []
    for component in _find_components(nodes):
        previous_ids = set[int]().union(*(nodes[bucket].incident_ids for bucket in component))
        incident_id = min(previous_ids - assigned_ids - {_UNASSIGNED}, default=None)
        if incident_id is None:
            create_incident = insert(incidents).returning(incidents.c.id)
            incident_id = connection.execute(create_incident).scalar_one()
        assigned_ids.add(incident_id)
        merged_into_ids |= dict.fromkeys(previous_ids, incident_id)
        updates += [
            {"target_slot": slot, "target_cell": cell, "incident_id": incident_id}
            for slot, cell in component
            if nodes[slot, cell].incident_ids != {incident_id}
        ]
    if updates:
        statement = update(report_aggregates).where(
            report_aggregates.c.slot == bindparam("target_slot"),
            report_aggregates.c.cell == bindparam("target_cell"),
        )
        connection.execute(statement, updates)
    return assigned_ids, {
        removed_id: merged_into_ids.get(removed_id)
        for removed_id in sorted(affected_ids - assigned_ids)
    }
