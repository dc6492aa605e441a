"""The human-readable output of `jamedge detect`: alarm events and totals."""

from collections import Counter

from jamedge.core.timestamps import format_time
from jamedge.core.verdict import EVIDENCE_NAMES, Event, Verdict
from jamedge.monitor.monitor import Monitor

_LOW_RATE_INTERVAL_S = 1.5


def format_event(event: Event, is_unfinished: bool = False) -> str:
    """Return one line for `event`. `is_unfinished` means that the input ended during the alarm."""
    start = format_time(event.start) or f"+{event.start_elapsed_s} s"
    duration = f"{event.duration_s} s" + (" and still on" if is_unfinished else "")
    if event.kind == "start" and not is_unfinished:
        duration = "begins"
    return f"{start}  jammed {duration:>7}  {'+'.join(event.bands):<6} {event.reason}"


class Summary:
    """Totals of one receiver's verdicts."""

    def __init__(self) -> None:
        self._state_counts: Counter[str] = Counter()
        self._alarm_count = 0

    def add_verdict(self, verdict: Verdict) -> None:
        self._state_counts[verdict.state] += 1
        if verdict.event and verdict.event.kind == "start":
            self._alarm_count += 1

    def format_text(self, source_name: str, monitor: Monitor) -> str:
        state_counts = self._state_counts
        alarms = f"{self._alarm_count or 'no'} alarm{'' if self._alarm_count == 1 else 's'}"
        totals = ", ".join(f"{count} s {state}" for state, count in state_counts.most_common())
        capabilities = monitor.evidence()
        evidence = ", ".join(name for kind, name in EVIDENCE_NAMES.items() if kind in capabilities)
        lines = [
            f"{source_name}: {alarms} in {state_counts.total()} s ({totals})."
            f" Evidence: {evidence or 'none'}."
        ]
        if not state_counts.keys() - {"starting", "no_signal"}:
            lines.append("No second was classified: a baseline needs signals for 8 s and 3 epochs.")
        if monitor.interval_s > _LOW_RATE_INTERVAL_S:
            lines.append(
                f"Low rate, one C/N0 epoch every {monitor.interval_s:.0f} s: a shorter burst can be"
                " missed, an alarm can be that late, and fading is harder to distinguish from"
                " jamming."
            )
        return "\n".join(lines)
