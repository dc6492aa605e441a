"""The stages behind `Monitor`: resampling, scoring, and the verdict with its reports."""

from collections.abc import Iterable
from datetime import UTC, datetime
from operator import attrgetter

from jamedge.core.bands import BANDS
from jamedge.core.report import PowerEstimate
from jamedge.core.verdict import Verdict
from jamedge.detector.alarm import AlarmStateMachine
from jamedge.detector.events import EventTracker
from jamedge.detector.explanation import explain_drop
from jamedge.detector.features import FEATURES, FeatureExtractor, unpack_windows
from jamedge.detector.model import Model
from jamedge.detector.network import load_network
from jamedge.detector.resampler import EpochResampler, SecondSample
from jamedge.inference.backend import Backend
from jamedge.monitor.power_estimator import estimate_power
from jamedge.monitor.report_builder import ReportBuilder

_get_drop_db = attrgetter("drop_db")
_UNMEASURED_STATUSES = ("waiting", "silent")


class Pipeline:
    """Converts the samples of `resampler` into verdicts. `jamedge bench` times each stage."""

    def __init__(
        self, model: Model, backend: Backend, report_builder: ReportBuilder, preload: bool = True
    ) -> None:
        self.resampler = EpochResampler()
        self.alarm = AlarmStateMachine(model.thresholds)
        self.events = EventTracker()
        self.last_verdict = Verdict(time=None, elapsed_s=-1, state="starting", p_jam=0.0)
        self._model = model
        self._backend = backend
        self._network = load_network(model, backend) if preload else None
        self._feature_indices = [FEATURES.index(name) for name in model.features]
        self._report_builder = report_builder

    def reset_baseline(self) -> None:
        self.resampler.extractor = FeatureExtractor()
        self.alarm = AlarmStateMachine(self._model.thresholds)

    def process_samples(self, samples: Iterable[SecondSample]) -> list[Verdict]:
        return [self.build_verdict(sample, self.score_sample(sample)) for sample in samples]

    def score_sample(self, sample: SecondSample) -> list[float]:
        """Return the network's output for each candidate, or 0 where it cannot change the state."""
        if not sample.candidates:
            return []
        self._network = self._network or load_network(self._model, self._backend)
        undecided = self.alarm.select_undecided(sample.candidates)
        windows = unpack_windows([candidate.window for candidate in undecided])
        outputs = self._network(windows.take(self._feature_indices, axis=2)).tolist()
        scores = dict(zip([candidate.band for candidate in undecided], outputs, strict=True))
        return [scores.get(candidate.band, 0.0) for candidate in sample.candidates]

    def build_verdict(self, sample: SecondSample, scores: list[float]) -> Verdict:
        """Determine the state, reason, event and reports of one second."""
        elapsed_s, candidates, last = sample.elapsed_s, sample.candidates, self.last_verdict
        state = self.alarm.update_state(sample, scores)
        is_jammed = state == "jammed"
        p_jam, drop_db, reason = 0.0, 0.0, ""
        bands = tuple([BANDS[band] for band in self.alarm.bands]) if is_jammed else ()
        if candidates:
            alarmed = [candidate for candidate in candidates if candidate.band in self.alarm.bands]
            worst = max(alarmed or candidates, key=_get_drop_db)
            p_jam, drop_db = round(max(scores), 4), round(worst.drop_db, 1)
            reason = "" if state == "clear" else explain_drop(self.resampler.extractor, worst)
        elif sample.status in _UNMEASURED_STATUSES and state == last.state:
            p_jam, drop_db, reason = last.p_jam, last.drop_db, last.reason
        time = None if sample.utc_s is None else datetime.fromtimestamp(sample.utc_s, UTC)
        if is_jammed:
            event = self.events.record_jammed_second(time, elapsed_s, bands, drop_db, reason)
        else:
            event = self.events.end_alarm()
        reports = self._report_builder.build_reports(
            time, elapsed_s, sample.fix, is_jammed, lambda: self._estimate_powers(sample)
        )
        self.last_verdict = Verdict(
            time=time,
            elapsed_s=elapsed_s,
            state=state,
            p_jam=p_jam,
            bands=bands,
            drop_db=drop_db,
            reason=reason,
            event=event,
            reports=reports,
        )
        return self.last_verdict

    def _estimate_powers(self, sample: SecondSample) -> list[PowerEstimate]:
        if sample.status in _UNMEASURED_STATUSES:
            return []
        jammed, bands = self.alarm.bands, self.resampler.extractor.ready_bands
        return [power for band in bands if (power := estimate_power(band, band.index in jammed))]
