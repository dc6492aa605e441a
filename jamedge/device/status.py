"""The state and counters of the service, which the terminal view and the metrics read."""

from collections import Counter, deque
from dataclasses import dataclass, field

from jamedge.core.verdict import EVIDENCE_NAMES, State, Verdict
from jamedge.report.outbox import Outbox

_INITIAL_VERDICT = Verdict(time=None, elapsed_s=0, state="starting", p_jam=0.0)
_MAX_RECENT_STATES = 300


@dataclass
class DeviceStatus:
    """The latest verdict, and totals since the service started."""

    source_name: str
    outbox: Outbox
    has_hub_url: bool
    verdict: Verdict = _INITIAL_VERDICT
    recent_states: deque[State] = field(default_factory=lambda: deque(maxlen=_MAX_RECENT_STATES))
    seconds_by_state: Counter[str] = field(default_factory=Counter)
    evidence: set[str] = field(default_factory=set)
    alarm_count: int = 0
    report_count: int = 0
    received_bytes: int = 0
    skipped_bytes: int = 0

    def record_verdict(self, verdict: Verdict) -> None:
        self.verdict = verdict
        self.recent_states.append(verdict.state)
        self.seconds_by_state[verdict.state] += 1
        self.report_count += len(verdict.reports)
        self.alarm_count += bool(verdict.event and verdict.event.kind == "start")

    def describe_evidence(self) -> str:
        return ", ".join(name for kind, name in EVIDENCE_NAMES.items() if kind in self.evidence)

    def describe_uploads(self) -> str:
        spool = self.outbox.spool
        parts = [f"{len(spool)} spooled"]
        if spool.dropped:
            parts.append(f"{spool.dropped} dropped")
        if spool.refused_count:
            parts.append(f"{spool.refused_count} refused")
        if self.has_hub_url:
            parts += [f"{self.outbox.stored} at the hub", self.outbox.problem]
        else:
            parts.append("no hub to upload to")
        return ", ".join(filter(None, parts))
