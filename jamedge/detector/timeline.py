"""Assignment of epochs to whole elapsed seconds, which never decrease."""

import math
from collections import deque
from dataclasses import dataclass

from jamedge.core.epoch import Epoch

MAX_GAP_S = 600  # this far into a gap the verdicts stop, until data returns
_MAX_UNCONFIRMED_JUMP_S = 45.0  # a longer jump waits for the next epoch to confirm it
_MAX_FINAL_JUMP_S = 86400.0  # at the end of input, where nothing can confirm it
_MAX_REAL_GAP_S = 366 * 86400  # a longer jump is the year being corrected
_LATENCY_S = 1.5  # how long a second stays open for a delayed epoch
YEAR_9999_S = 253_370_000_000


@dataclass(slots=True)
class TimedEpoch:
    """An epoch with its elapsed second, and the Unix time of that second."""

    second: int
    epoch: Epoch
    utc_s: int | None


class Timeline:
    """Follows the receiver's time through gaps, steps and single outliers."""

    def __init__(self) -> None:
        self.interval_s = 1.0
        self._steps: deque[float] = deque(maxlen=5)
        self._last: Epoch | None = None  # the latest epoch whose time was accepted
        self._held: Epoch | None = None
        self._position_s = 0.0  # of `_last`
        self._idle_s = 0.0
        self._utc_offset_s: int | None = None

    @property
    def has_started(self) -> bool:
        return self._last is not None

    def _get_utc_s(self, second: int) -> int | None:
        """Return the Unix time of an elapsed second, by the last known date."""
        return None if self._utc_offset_s is None else second + self._utc_offset_s

    def assign_second(self, epoch: Epoch) -> list[TimedEpoch]:
        """Return the epochs whose second is now known: `epoch`, a held one, both or none."""
        if self._last is None:
            return [self._accept_epoch(epoch, 0.0)]
        assigned = [] if self._held is None else self._resolve_time_jump(self._held, epoch)
        step_s = self._compute_step_s(self._last, epoch)
        if self._is_plausible_step(step_s):
            assigned.append(self._accept_epoch(epoch, step_s))
        else:
            self._held = epoch
        return assigned

    def release_held_epoch(self) -> list[TimedEpoch]:
        """Assign a second to the held epoch at the end of the input."""
        held, self._held = self._held, None
        if held is None or self._last is None:
            return []
        step_s = self._compute_step_s(self._last, held)
        return [
            self._accept_epoch(held, step_s)
            if 0 < step_s < _MAX_FINAL_JUMP_S
            else self._handle_time_outlier(held)
        ]

    def advance_idle_time(self, elapsed_s: float) -> int | None:
        """Advance by `elapsed_s` with no epoch. Return the last expired second, if any."""
        if self._last is None:
            return None
        self._idle_s += elapsed_s
        return math.floor(self._position_s + self._idle_s - _LATENCY_S)

    def _is_plausible_step(self, step_s: float) -> bool:
        return -0.5 < step_s <= max(_MAX_UNCONFIRMED_JUMP_S, 3 * self.interval_s) + self._idle_s

    def _compute_step_s(self, before: Epoch, after: Epoch) -> float:
        date_step_s = (
            None if before.time is None or after.time is None else after.time - before.time
        )
        if date_step_s is not None and self._is_plausible_step(date_step_s):
            return date_step_s
        if before.clock_s is not None and after.clock_s is not None:
            clock_step_s = after.clock_s - before.clock_s
            if clock_step_s < -80000:  # the time of day or of week rolled over
                clock_step_s %= 86400
            if (
                date_step_s is None or 0 < clock_step_s <= 2 * self.interval_s
            ):  # only the date changed
                return clock_step_s
        return max(self.interval_s, self._idle_s // 1) if date_step_s is None else date_step_s

    def _resolve_time_jump(self, held: Epoch, following: Epoch) -> list[TimedEpoch]:
        """Accept `held` if `following` continues from it, and not from the last epoch."""
        assert self._last is not None
        self._held = None
        resumed_step_s = self._compute_step_s(self._last, following)
        if self._compute_step_s(held, following) >= 0 and not (
            resumed_step_s > 0 and self._is_plausible_step(resumed_step_s)
        ):
            step_s = self._compute_step_s(self._last, held)
            return [
                self._accept_epoch(
                    held, step_s if 0 < step_s < _MAX_REAL_GAP_S else self.interval_s
                )
            ]
        return (
            [] if 0 <= resumed_step_s < 1.5 * self.interval_s else [self._handle_time_outlier(held)]
        )

    def _handle_time_outlier(self, epoch: Epoch) -> TimedEpoch:
        second = round(self._position_s + self.interval_s)
        return TimedEpoch(second, epoch, self._get_utc_s(second))

    def _accept_epoch(self, epoch: Epoch, step_s: float) -> TimedEpoch:
        self._last, self._idle_s = epoch, 0.0
        self._position_s += step_s
        if step_s > 0:
            self._steps.append(step_s)
            if step_s != self.interval_s:
                self.interval_s = min(sorted(self._steps)[(len(self._steps) - 1) // 2], MAX_GAP_S)
        if epoch.time is not None and 0 <= epoch.time < YEAR_9999_S:
            offset = epoch.time - self._position_s
            if self._utc_offset_s is None or abs(offset - self._utc_offset_s) > 0.75:
                self._utc_offset_s = round(offset)
        # At 1 Hz this rounds. A faster receiver's second opens with its nearest epoch.
        second = math.floor(self._position_s + min(0.5, self.interval_s / 2))
        return TimedEpoch(second, epoch, self._get_utc_s(second))
