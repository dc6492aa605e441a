"""Selection of a bounded sample of an incident's reports for the localizer."""

from collections import Counter
from typing import Any

from sqlalchemy import Connection, or_

from jamedge.hub.storage.database import build_in_clause
from jamedge.hub.storage.incident_reports import IncidentReports
from jamedge.hub.storage.schema import reports

MAX_SAMPLED_REPORTS = 8000  # more reports add time, but no accuracy
_MAX_SPARSE_DEVICE_REPORTS = 20  # a device with no more jammed reports than this keeps them all


def sample_reports(connection: Connection, incident_reports: IncidentReports) -> list[Any]:
    """Return about `MAX_SAMPLED_REPORTS` rows at most, in time order.

    The last two slots get half of that quota, and all earlier slots the other half.
    """
    quota = MAX_SAMPLED_REPORTS // 2
    report_counts: Counter[int] = Counter()
    for aggregate in incident_reports.aggregates:
        report_counts[aggregate.device_id] += aggregate.report_count
    sparse_limit = min(_MAX_SPARSE_DEVICE_REPORTS, quota // len(report_counts))
    sparse_ids = [device_id for device_id, count in report_counts.items() if count <= sparse_limit]
    is_sparse = build_in_clause(reports.c.device_id, sparse_ids)
    # 40503 / 65536 is the golden ratio's fractional part, so the sequence is evenly distributed
    # and does not alias with any cycle of bands or seconds.
    uniform_sample = (reports.c.sequence * 40503 + reports.c.device_id * 977) % 65536
    rows = []
    for slots in filter(None, (incident_reports.slots[:-2], incident_reports.slots[-2:])):
        total_count = incident_reports.count_candidates(connection, slots) or 1
        is_sampled = uniform_sample < 65536 * quota // total_count
        rows += incident_reports.read_measurements(connection, slots, or_(is_sampled, is_sparse))
    return rows
