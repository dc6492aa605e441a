"""Start and end events from the sequence of states."""

from datetime import datetime

from jamedge.core.bands import BANDS
from jamedge.core.verdict import Event


class EventTracker:
    """Accumulates the totals of the active alarm."""

    def __init__(self) -> None:
        self.active_alarm: Event | None = None

    def record_jammed_second(
        self,
        time: datetime | None,
        elapsed_s: int,
        bands: tuple[str, ...],
        drop_db: float,
        reason: str,
    ) -> Event | None:
        """Add a jammed second. Return the start event if it is the first."""
        previous, duration_s = self.active_alarm, 1
        if previous:
            time, elapsed_s = previous.start, previous.start_elapsed_s
            duration_s += previous.duration_s
            if bands != previous.bands:
                bands = tuple([band for band in BANDS if band in bands or band in previous.bands])
            if drop_db <= previous.peak_drop_db:
                drop_db, reason = previous.peak_drop_db, previous.reason
        self.active_alarm = Event(
            kind="start",
            start=time,
            start_elapsed_s=elapsed_s,
            duration_s=duration_s,
            bands=bands,
            peak_drop_db=drop_db,
            reason=reason,
        )
        return None if previous else self.active_alarm

    def end_alarm(self) -> Event | None:
        """Add a second that is not jammed. Return the end event if an alarm was active."""
        alarm, self.active_alarm = self.active_alarm, None
        return alarm and alarm._replace(kind="end")
