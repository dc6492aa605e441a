"""The final revision of each report, for outputs that cannot replace a row."""

from collections.abc import Iterable, Iterator

from jamedge.core.report import Report
from jamedge.core.verdict import Verdict
from jamedge.monitor.monitor import Monitor
from jamedge.monitor.report_builder import REVISION_WINDOW_S


def iterate_final_reports(verdicts: Iterable[Verdict], monitor: Monitor) -> Iterator[Report]:
    """Yield the reports of `verdicts` in order, each once `monitor` can no longer revise it."""
    pending: dict[int, tuple[int, Report]] = {}
    try:
        for verdict in verdicts:
            for report in verdict.reports:
                created_s = pending[report.sequence][0] if report.revision else verdict.elapsed_s
                pending[report.sequence] = created_s, report
            are_final = pending and monitor.are_reports_final(verdict.elapsed_s)
            while pending:
                sequence, (created_s, report) = next(iter(pending.items()))
                if not are_final and verdict.elapsed_s - created_s <= REVISION_WINDOW_S:
                    break
                del pending[sequence]
                yield report
    except KeyboardInterrupt:  # the normal end of a live source
        yield from (report for _, report in pending.values())
        raise
    yield from (report for _, report in pending.values())
