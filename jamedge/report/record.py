"""Report identity: boot ids and revisions."""

import os
from collections.abc import Iterable

from jamedge.core.report import Report

BOOT_ID_BYTES = 5


def generate_boot_id() -> int:
    """Return a random id. It is never stored, so a cloned SD card repeats no report identity."""
    return int.from_bytes(os.urandom(BOOT_ID_BYTES))


def latest(reports: Iterable[Report]) -> list[Report]:
    """Return the highest revision of each report, in order of first appearance."""
    by_identity: dict[tuple[str, int, int], Report] = {}
    for report in reports:
        identity = report.device, report.boot_id, report.sequence
        if by_identity.setdefault(identity, report).revision < report.revision:
            by_identity[identity] = report
    return list(by_identity.values())
