"""Selection, with hysteresis, of one C/N0 source among those that a receiver sends."""

from collections.abc import Callable, Collection
from typing import Any

from jamedge.core.epoch import Signals

# Best first. MSM is last, because on a shared port it may be another receiver's corrections.
_RANKING = ("RAWX", "MeasEpoch", "NAV-SIG", "RXM-RAW", "NAV-SAT", "NAV-SVINFO", "SKY", "GSV", "MSM")

_TIMEOUT_EPOCHS, _TIMEOUT_S = 3, 3.5  # the selected source is replaced once absent for both
_STARTUP_EPOCHS = 2  # a better source is selected immediately, since a log may begin mid-epoch
# Later it must be present in this many consecutive epochs. Each timeout quadruples the number.
_MIN_REQUIRED_STREAK, _MAX_REQUIRED_STREAK = 5, 1000


class Cn0Source:
    """A message type that provides C/N0.

    Args:
        name: The message name, one of `_RANKING`.
        format: The protocol name.
        clock: The `*_CLOCK` constant of the time at which the C/N0 applies.
        decode_signals: Converts one epoch's messages to signals. Its second argument is whether
            bytes were skipped during that epoch.
    """

    def __init__(
        self,
        name: str,
        *,
        format: str,
        clock: int,
        decode_signals: Callable[[list[Any], bool], Signals],
    ) -> None:
        self.name, self.format, self.clock = name, format, clock
        self.decode_signals = decode_signals
        self.rank = _RANKING.index(name)


class SourceSelector:
    """Changes to a better source once it is steady, and to a worse one after a timeout."""

    def __init__(self) -> None:
        self.source: Cn0Source | None = None
        self._epoch_count = self._missed_count = 0
        self._last_present_s: float | None = None
        self._candidates: set[Cn0Source] = set()  # better ones, since `source` was last present
        self._streaks: dict[Cn0Source, int] = {}
        self._required_streak = _MIN_REQUIRED_STREAK

    def select_source(
        self, present: Collection[Cn0Source], clock_s: float | None
    ) -> Cn0Source | None:
        """Return the source to decode for this epoch, or None if it is not in `present`."""
        selected = self.source
        if selected is None:
            selected = _find_best_source(present)
        elif len(present) > 1 or self._streaks or self._candidates or selected not in present:
            selected = self._update_selection(selected, present, clock_s)
        self.source = selected
        if selected not in present:
            return None
        self._epoch_count += 1
        self._missed_count, self._last_present_s = 0, clock_s
        return selected

    def _update_selection(
        self, selected: Cn0Source, present: Collection[Cn0Source], clock_s: float | None
    ) -> Cn0Source:
        self._candidates.update(source for source in present if source.rank < selected.rank)
        if self._candidates and self._epoch_count < _STARTUP_EPOCHS:
            selected, self._candidates = _find_best_source(self._candidates), set()
        elif selected in present:
            streaks = {source: self._streaks.get(source, 0) + 1 for source in self._candidates}
            self._streaks, self._candidates = streaks, set()
            if steady := [source for source in streaks if streaks[source] >= self._required_streak]:
                selected, self._streaks = _find_best_source(steady), {}
        else:
            self._missed_count += 1
            is_recent = (
                clock_s is not None
                and self._last_present_s is not None
                and abs(clock_s - self._last_present_s) <= _TIMEOUT_S
            )
            if self._missed_count >= _TIMEOUT_EPOCHS and not is_recent:
                self._required_streak = min(4 * self._required_streak, _MAX_REQUIRED_STREAK)
                selected, self._candidates, self._streaks = _find_best_source(present), set(), {}
        return selected


def _find_best_source(sources: Collection[Cn0Source]) -> Cn0Source:
    return min(sources, key=lambda source: source.rank)
