"""Resampling of epochs to one sample per second, including seconds with no epoch."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from jamedge.core.epoch import PHASE_LOCKED, Epoch, Position, Signals
from jamedge.detector.agc import AgcBaseline
from jamedge.detector.features import BandState, FeatureExtractor
from jamedge.detector.timeline import MAX_GAP_S, YEAR_9999_S, TimedEpoch, Timeline

_NO_SIGNALS = Signals.from_rows(())
_GAP_HISTORY_S = 900  # how long a gap between epochs with signal data counts as periodic
_MAX_SLEEP_S = 300

# waiting: no epoch, and none was due. silent: none, although one was. empty: nothing is tracked.
Status = Literal["starting", "tracking", "empty", "waiting", "silent"]
# steady: in every band. unsure: it has moved in another band only. low: slightly reduced.
GainState = Literal["absent", "steady", "unsure", "low", "down"]


@dataclass(slots=True)
class DropCandidate:
    """A band that shows a drop."""

    band: int
    window: bytes  # for `as_array`
    drop_db: float
    noise_db: float
    tracked: int
    contrast_db: float
    contrast: float
    min_drop_db: float  # the smaller of its drop and that of its strongest signal
    lost: float
    scatter: float
    drop_integral_db_s: float
    deepened_db: float  # since its recent minimum
    is_abrupt: bool  # all signals were lost at once, as in a restart
    is_held: bool
    is_settled: bool
    is_unreversed: bool
    gain: GainState


class SecondSample(NamedTuple):
    """The evidence of one second."""

    elapsed_s: int
    utc_s: int | None
    status: Status
    candidates: list[DropCandidate]
    fix: Position | None


class EpochResampler:
    """Closes each second once, in order. `extractor` reflects the second just yielded."""

    def __init__(self) -> None:
        self.timeline = Timeline()
        self.extractor = FeatureExtractor()
        self.has_phase = False
        self._last_closed_s = -1
        self._utc_offset_s: int | None = None
        self._last_epoch_s = self._last_signals_s = 0
        self._last_agc_s = -MAX_GAP_S
        self._gaps: deque[tuple[int, int]] = deque(maxlen=5)  # end and length
        self._is_tracking = False
        self._fix: Position | None = None

    @property
    def interval_s(self) -> float:
        """The median time between epochs with signal data."""
        gaps = sorted(length for _, length in self._gaps)
        if len(gaps) > 0 and self._last_signals_s == self._gaps[-1][0]:
            return gaps[len(gaps) // 2]
        return self.timeline.interval_s

    def push(self, epoch: Epoch) -> Iterator[SecondSample]:
        for timed in self.timeline.assign_second(epoch):
            yield from self._process_epoch(timed)

    def tick(self, elapsed_s: float) -> Iterator[SecondSample]:
        last_expired_s = self.timeline.advance_idle_time(elapsed_s)
        if last_expired_s is not None:
            yield from self._close_empty_seconds(last_expired_s)

    def close(self) -> Iterator[SecondSample]:
        for timed in self.timeline.release_held_epoch():
            yield from self._process_epoch(timed)
        if self.timeline.has_started:
            yield from self._close_empty_seconds(self._last_epoch_s)

    def _process_epoch(self, timed: TimedEpoch) -> Iterator[SecondSample]:
        second, epoch, utc_s = timed.second, timed.epoch, timed.utc_s
        if second > self._last_closed_s + 1:
            yield from self._close_empty_seconds(second - 1)
            self._last_closed_s = second - 1
        self._last_epoch_s = max(self._last_epoch_s, second)
        self._utc_offset_s = None if utc_s is None else utc_s - second
        self._fix = epoch.position or self._fix
        signals = epoch.signals
        if epoch.agc:
            tracking = self._is_tracking if signals is None else len(signals) > 0
            self.extractor.update_agc(epoch.agc, second, tracking)
            self._last_agc_s = second
        if signals is not None and second > self._last_closed_s:
            if 1 < second - self._last_signals_s <= _MAX_SLEEP_S:
                self._gaps.append((second, second - self._last_signals_s))
            self._last_signals_s = second
            yield self._sample_signals(second, signals)

    def _sample_signals(self, second: int, signals: Signals) -> SecondSample:
        extractor = self.extractor
        extractor.update_from_signals(signals, second)
        self._is_tracking = len(signals) > 0
        if not self.has_phase and signals.phase is not None:
            self.has_phase = PHASE_LOCKED in signals.phase.tobytes()
        status: Status = "tracking" if extractor.ready_bands else "starting"
        candidates = [self._create_candidate(band) for band in extractor.candidates]
        return self._close_second(second, status if self._is_tracking else "empty", candidates)

    def _create_candidate(self, band: BandState) -> DropCandidate:
        baseline = band.baseline
        return DropCandidate(
            band=band.index,
            window=b"".join(band.window),
            drop_db=baseline.drop_db,
            noise_db=baseline.noise_db,
            tracked=band.statistics.tracked,
            contrast_db=band.contrast_db,
            contrast=band.contrast,
            min_drop_db=baseline.min_drop_db,
            lost=baseline.lost,
            scatter=baseline.scatter,
            drop_integral_db_s=baseline.drop_integral_db_s,
            deepened_db=baseline.sustained_db - baseline.recent_min_db,
            is_abrupt=baseline.onset < 0.0,
            is_held=baseline.is_held,
            is_settled=baseline.is_settled,
            is_unreversed=baseline.is_unreversed,
            gain=self._classify_gain(band.gain) if band.gain else "absent",
        )

    def _classify_gain(self, gain: AgcBaseline) -> GainState:
        if not gain.is_steady:
            return "down" if gain.is_down else "low"
        elsewhere = any(other.gain and other.gain.is_down for other in self.extractor.ready_bands)
        return "unsure" if elsewhere else "steady"

    def _close_empty_seconds(self, last: int) -> Iterator[SecondSample]:
        """Close seconds that had no signal data."""
        for second in range(self._last_closed_s + 1, min(last, self._last_epoch_s + MAX_GAP_S) + 1):
            if not self._is_epoch_overdue(second):
                yield self._close_second(second, "waiting", [])
            elif second - self._last_agc_s <= 1 and self.extractor.ready_bands:
                yield self._sample_signals(
                    second, _NO_SIGNALS
                )  # AGC arrives, but nothing is tracked
            else:
                yield self._close_second(second, "silent", [])

    def _is_epoch_overdue(self, second: int) -> bool:
        """Whether signal data is overdue. A gap length is expected once it has occurred twice."""
        gaps = sorted(length for when, length in self._gaps if second - when < _GAP_HISTORY_S)
        expected_s = max(gaps[-2] if len(gaps) > 1 else 1, min(self.timeline.interval_s, 120))
        if not self.extractor.ready_bands and self._is_tracking:  # the rate is not known yet
            expected_s = max(expected_s, 30)
        return second - self._last_signals_s > 1.2 * expected_s + 1

    def _close_second(
        self, second: int, status: Status, candidates: list[DropCandidate]
    ) -> SecondSample:
        self._last_closed_s = second
        fix, self._fix = self._fix, None
        utc_s = None if self._utc_offset_s is None else second + self._utc_offset_s
        if utc_s is not None and not 0 <= utc_s < YEAR_9999_S:
            utc_s = None
        return SecondSample(second, utc_s, status, candidates, fix)
