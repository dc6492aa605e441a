"""The rules that map evidence and the network's scores to one of the five states."""

from collections.abc import Sequence
from typing import NamedTuple

from jamedge.core.bands import L1
from jamedge.core.verdict import State
from jamedge.detector.evidence_accumulator import NEW_DROP_INTEGRAL_DB_S, EvidenceAccumulator
from jamedge.detector.resampler import DropCandidate, SecondSample
from jamedge.detector.timeline import MAX_GAP_S

_DEGRADED_DB = 6.0
# Outside L1, unjammed receivers show smaller steps.
_MIN_SECONDARY_BAND_DROP_DB, _SECONDARY_BAND_HOLD_DB = 8.0, 6.0
_DEEP_DB = 15.0  # a jammer this strong moves the AGC, and may stop the receiver's output
_SELECTIVE_DB = 2.0  # a roof or a pulled cable attenuates all bands equally
_ALARM_HOLD_TIMEOUT_S = MAX_GAP_S - 1  # with nothing tracked and no AGC
_SILENCE_HOLD_TIMEOUT_S = 10  # with no epochs, unless the preceding drop was deep
_MOVING_NOISE_DB = 0.8
_WEAK_JAMMER_MIN_SCORE, _WEAK_JAMMER_HOLD_S = 0.9, 4  # a slightly low gain may read as steady
_DRIVING_MPS, _DRIVING_S = 5.0, 10  # the speed, and the timeout after the last such fix
_BRIDGE_S = 2  # under a bridge, all satellites drop equally for this long
_TUNNEL_S, _TUNNEL_DB = 4, 22.0  # the onset time and depth of a tunnel


class Thresholds(NamedTuple):
    """A band's alarm starts when its score reaches `on`, and ends when it falls under `off`."""

    on: float
    off: float


class AlarmStateMachine:
    """Decides for each band whether it is jammed, and combines the bands into a state."""

    def __init__(self, thresholds: Thresholds) -> None:
        self.thresholds = thresholds
        self._steady_on = thresholds.on / (2 - thresholds.on)  # half the odds, for low noise
        self.state: State = "starting"
        self.bands: tuple[int, ...] = ()  # jammed in the last epoch with signal data
        self._last_epoch_s = 0
        self._driving_until_s = self._weak_until_s = -1
        self._is_deep = False
        self._is_blocked = False  # the drop is blockage; bands recover from it unequally
        self._drop_start_s: dict[int, int] = {}  # for each band with a significant drop
        self._tracked_s: dict[int, int] = {}  # when each candidate band last had a signal
        self._accumulator = EvidenceAccumulator(thresholds.on)

    def update_state(self, sample: SecondSample, scores: Sequence[float]) -> State:
        """`scores` has the network's output for each of `sample.candidates`."""
        now, status, fix = sample.elapsed_s, sample.status, sample.fix
        candidates = sample.candidates
        if fix and (fix.speed_mps or 0) >= _DRIVING_MPS:
            self._driving_until_s = now + _DRIVING_S
        if status == "silent":
            is_held = now - self._last_epoch_s <= (
                _ALARM_HOLD_TIMEOUT_S if self._is_deep else _SILENCE_HOLD_TIMEOUT_S
            )
            self.state = "jammed" if self.state == "jammed" and is_held else "no_signal"
        elif status != "waiting":
            step_s, self._last_epoch_s = now - self._last_epoch_s, now
            self.state = (
                self._update_with_drop(sample, scores, step_s)
                if candidates
                else self._update_without_drop(sample, step_s)
            )
        return self.state

    def select_undecided(self, candidates: list[DropCandidate]) -> list[DropCandidate]:
        """Return the candidates to score. A band held in alarm together with L1 needs no score."""
        if not self.bands or not _is_l1_decisive(candidates):
            return candidates
        held = self._accumulator.bands.intersection(self.bands) - {L1}
        return [band for band in candidates if not (band.is_unreversed and band.band in held)]

    def _update_without_drop(self, sample: SecondSample, step_s: int) -> State:
        self.bands, self._is_blocked, self._drop_start_s, self._tracked_s = (), False, {}, {}
        self._accumulator.decay_evidence(step_s)
        if sample.status == "tracking":
            return "clear"
        return "starting" if sample.status == "starting" else "no_signal"

    def _update_with_drop(
        self, sample: SecondSample, scores: Sequence[float], step_s: int
    ) -> State:
        self._drop_start_s = {
            band.band: self._drop_start_s.get(band.band, self._last_epoch_s)
            for band in sample.candidates
            if band.drop_db >= 3.0 * band.noise_db
        }
        primary_bands = _select_primary_bands(sample.candidates, self.bands)
        if not self._is_blocked:
            self._accumulator.add_evidence(sample, scores, primary_bands, step_s)
        jammed: list[DropCandidate] = []
        for band, score in zip(sample.candidates, scores, strict=True):  # L1 comes first
            if self._is_band_jammed(
                band, score, band.band in primary_bands, beside_another=bool(jammed)
            ):
                jammed.append(band)
        self.bands = tuple([band.band for band in jammed])
        if jammed:
            self._is_deep = any(band.drop_db >= _DEEP_DB or band.tracked < 3 for band in jammed)
            return "jammed"
        if sample.status == "empty":
            return "no_signal"
        down = any(
            band.drop_db >= max(_DEGRADED_DB, 3.0 * band.noise_db) for band in sample.candidates
        )
        return "degraded" if down or max(scores) >= self.thresholds.on else "clear"

    def _is_band_jammed(
        self, band: DropCandidate, score: float, is_primary: bool, beside_another: bool
    ) -> bool:
        was_jammed = band.band in self.bands
        if band.tracked:
            self._tracked_s[band.band] = self._last_epoch_s
        if band.gain == "down" and band.drop_db >= max(3.0, 3.0 * band.noise_db):
            self._is_blocked = False
            return True
        is_refuted = band.gain != "absent" and _is_refuted_by_agc(band, was_jammed)
        if is_refuted or (not self.bands and self._has_entered_tunnel(band)):
            self._is_blocked = self._is_blocked or band.drop_db >= _DEEP_DB
            return False
        if band.is_settled or self._is_blocked:
            return False
        if band.gain != "absent" and self._detect_weak_jammer(band, score, was_jammed):
            return True
        if not (
            is_primary or beside_another or (was_jammed and band.drop_db >= _SECONDARY_BAND_HOLD_DB)
        ):
            return False
        if not band.tracked:
            untracked_s = self._last_epoch_s - self._tracked_s.setdefault(
                band.band, self._last_epoch_s
            )
            if was_jammed or untracked_s > _ALARM_HOLD_TIMEOUT_S:
                return untracked_s <= _ALARM_HOLD_TIMEOUT_S
        if was_jammed:
            return (
                band.is_unreversed
                or score >= self.thresholds.off
                or self._accumulator.sustains_alarm(band)
            )
        if not beside_another and self._is_onset_delayed(band):
            return False
        on = self.thresholds.on if band.noise_db > _MOVING_NOISE_DB else self._steady_on
        return score >= on or self._accumulator.sustains_alarm(band)

    def _detect_weak_jammer(self, band: DropCandidate, score: float, was_jammed: bool) -> bool:
        """Whether a drop below `_DEGRADED_DB` coincides with a gain reduction."""
        if band.band != L1 or not 3.0 * band.noise_db <= band.drop_db < _DEGRADED_DB:
            return False
        if band.gain in ("low", "down") and (was_jammed or score >= _WEAK_JAMMER_MIN_SCORE):
            self._weak_until_s = self._last_epoch_s + _WEAK_JAMMER_HOLD_S
            return True
        return was_jammed and self._last_epoch_s <= self._weak_until_s

    def _get_drop_duration_s(self, band: DropCandidate) -> int:
        return self._last_epoch_s - self._drop_start_s.get(band.band, self._last_epoch_s)

    def _is_onset_delayed(self, band: DropCandidate) -> bool:
        unsteady = band.noise_db > _MOVING_NOISE_DB or band.band != L1
        wait_s = _BRIDGE_S if unsteady and band.drop_db < _DEEP_DB else 0
        if (
            self._last_epoch_s <= self._driving_until_s
        ):  # bands go into a tunnel a second or two apart
            wait_s = _TUNNEL_S - 1
        if band.gain != "absent" and not band.is_unreversed:  # the AGC has not confirmed it
            wait_s = _TUNNEL_S + 1
        return self._get_drop_duration_s(band) < wait_s and not self._accumulator.is_sustained

    def _has_entered_tunnel(self, band: DropCandidate) -> bool:
        """A roadside jammer has a gradual onset; a tunnel attenuates all bands at once."""
        if self._last_epoch_s > self._driving_until_s or self._accumulator.is_sustained:
            return False
        sudden = band.drop_db >= _TUNNEL_DB and self._get_drop_duration_s(band) <= _TUNNEL_S
        return sudden and not _is_band_selective(band)


def _is_band_selective(band: DropCandidate) -> bool:
    return band.contrast_db >= max(_SELECTIVE_DB, band.drop_db / 2)


def _is_l1_decisive(candidates: list[DropCandidate]) -> bool:
    """L1 decides when it has dropped: a roof may cover all satellites of a smaller band."""
    return candidates[0].band == L1 and candidates[0].drop_db >= _DEGRADED_DB


def _select_primary_bands(candidates: list[DropCandidate], jammed: tuple[int, ...]) -> list[int]:
    """Return the bands that can start an alarm. One with no signals counts as disabled."""
    if _is_l1_decisive(candidates):
        return [L1]
    return [L1] + [
        band.band
        for band in candidates
        if band.tracked and band.drop_db >= _MIN_SECONDARY_BAND_DROP_DB
        if band.drop_integral_db_s < NEW_DROP_INTEGRAL_DB_S or band.band in jammed
    ]


def _is_refuted_by_agc(band: DropCandidate, was_jammed: bool) -> bool:
    """Whether the AGC shows that the signals were blocked, and not jammed."""
    if band.gain == "down" or _is_band_selective(band):
        return False
    if band.drop_db >= _DEEP_DB:
        return band.gain == "steady" or not was_jammed
    return band.gain == "steady" and not was_jammed
