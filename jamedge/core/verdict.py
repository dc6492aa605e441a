"""The monitor's output for each second."""

from datetime import datetime
from typing import Literal, NamedTuple

from jamedge.core.report import Report
from jamedge.core.timestamps import format_time

State = Literal["starting", "clear", "degraded", "jammed", "no_signal"]
# Heartbeats store these as bits, in this order: only ever append.
EVIDENCE_NAMES = {
    "cn0": "C/N0",
    "phase": "carrier phase",
    "agc": "AGC",
    "jam_flag": "jamming flags",
}


class Event(NamedTuple):
    """The start or the end of an alarm, which is a run of `jammed` seconds."""

    kind: Literal["start", "end"]
    """Which edge of the alarm this is."""
    start: datetime | None
    """The time of the first jammed second, or None if the input had no date."""
    start_elapsed_s: int
    """The `elapsed_s` of the first jammed second."""
    duration_s: int
    """The number of jammed seconds so far."""
    bands: tuple[str, ...]
    """Every band that has been jammed during the alarm."""
    peak_drop_db: float
    """The largest C/N0 drop so far."""
    reason: str
    """The `reason` of the second with the largest drop."""


class Verdict(NamedTuple):
    """The state of one receiver in one second."""

    time: datetime | None
    """UTC in whole seconds, or None while the input has no date."""
    elapsed_s: int
    """Seconds since the first epoch. It never decreases, although `time` may."""
    state: State
    """One of "starting", "clear", "degraded", "jammed" and "no_signal"."""
    p_jam: float
    """The network's highest output over the bands, before the alarm rules."""
    bands: tuple[str, ...] = ()
    """The jammed bands."""
    drop_db: float = 0.0
    """C/N0 below the baseline, in the worst band."""
    reason: str = ""
    """A human-readable explanation. It is never empty when `state` is "jammed"."""
    event: Event | None = None
    """Set on an alarm's first second, and on the first second after it."""
    reports: tuple[Report, ...] = ()
    """The RSS reports that are due in this second, and revisions of earlier ones."""

    def to_json(self) -> dict[str, object]:
        """Return the object that `jamedge detect --jsonl` prints."""
        return {
            "time": format_time(self.time),
            "elapsed_s": self.elapsed_s,
            "state": self.state,
            "p_jam": self.p_jam,
            "bands": self.bands,
            "drop_db": self.drop_db,
            "reason": self.reason,
            "event": self.event and self.event.kind,
        }
