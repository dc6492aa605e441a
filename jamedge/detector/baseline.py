"""One band's unjammed reference level, and the state of its current drop.

The baseline is the C/N0 of the strongest few signals by rank, whichever satellites they are, so it
stays valid while satellites rise and set. It never sees the network's output, so training gets
exactly the features that the runtime computes.

This runs for every band in every second, so hot lines use conditional expressions in place of
`min` and `max`, and only floats, which are faster in CPython.
"""

from dataclasses import dataclass

from jamedge.detector.cn0_statistics import BandStatistics

WARM_UP_S = 8.0
# Unjammed receivers make lasting steps of the first size, and lasting slides of the second.
_SHALLOW_STEP_DB, _SHALLOW_SLIDE_DB, _SHALLOW_S = 4.5, 8.0, 45
_USABLE_DBHZ = 22.0  # weaker signals scatter whatever the surroundings
_LOST_DBHZ = 12.0  # what the strongest signal counts as when none is left
_FOLLOW_S = 120.0  # time constant with no drop
_RISE_S = 15.0  # signals are well above the baseline: it was learned too low
_RELEASE_S = 40.0  # the strongest satellite has recovered, so what remains is blockage
_UNEQUAL_LEAK_DB_PER_S = 12 / 3600  # the satellites fell unequally
_LEAK_DB_PER_S = 1 / 3600  # they fell equally, but not sharply
_FORGET_S = 1800.0
_FADE_MEMORY_S, _MAX_FADE_DB, _MAX_FADE_S = 400.0, 20.0, 100.0
_RECENT_S = 30.0
# In noise widths. A sharp onset freezes the reference level until it reverses.
_COMMON_MODE_THRESHOLD, _SHARPNESS_THRESHOLD = 2.5, 7.0
_DROP_STATE_DECAY = 0.85  # factor per second with no drop
# `drop_integral_db_s` integrates the drop in excess of 4 dB, limited to 10 dB per second.
_LOW_INTEGRAL_DB_S, _HIGH_INTEGRAL_DB_S, _MAX_INTEGRAL_DB_S = 50.0, 150.0, 1500.0
_INTEGRAL_MEMORY_S = 300.0
_INTEGRAL_DECAY = 0.95  # factor per second after recovery
_RECOVERED_DB, _SUSTAINED_S, _OFF_STEP_DB, _RECENT_MIN_MEMORY_S = 1.5, 8.0, 8.0, 200.0
_MIN_CHANGED_COUNT, _STALE_FRACTION = 2.0, 0.4  # for detecting repeated C/N0 values


@dataclass(slots=True)
class Baseline:
    """The state of one band. `baseline_schema` maps every field to the saved format."""

    ranks_dbhz: list[float]  # strongest first
    tracked: float
    unlocked: float
    common_db: float  # `BandStatistics.common_db` over the last few seconds
    epoch_count: int = 0
    age_s: float = 0.0
    wander_db: float = 0.5  # mean distance from the baseline
    jitter_db: float = 0.3  # mean size of a common step between epochs
    spread_db: float = 0.5  # mean `BandStatistics.spread_db`
    step_spread_db: float = 0.5
    fade_db: float = 0.0  # the depth of recent drops that ended and did not resemble jamming
    mean_changed: float = 0.0  # mean `BandStatistics.changed`
    inter_band_db: float = 1.0  # mean distance of its drop from the smallest other band's
    # The current second.
    drop_db: float = 0.0
    best_drop_db: float = 0.0
    min_drop_db: float = 0.0  # the smaller of those two
    step_db: float = 0.0
    recent_db: float = 0.0
    noise_db: float = 1.0
    sharpness: float = 0.0  # the step since the last epoch that all shared, in noise widths
    common_mode: float = 0.0  # the recent fall of the least affected satellites, in noise widths
    excess_step_spread_db: float = 0.0  # step spread above its mean
    lost: float = 0.0  # fraction of the satellites that are missing or stale
    changed: float = 0.0  # `BandStatistics.changed` over the last few epochs
    sustained_db: float = 0.0  # the drop over the last few seconds; it ends as soon as that does
    # The current drop.
    drop_s: float = 0.0
    onset: float = 0.0  # the highest `sharpness`; negative if all signals were lost at once
    peak_common_mode: float = 0.0  # the highest `common_mode`
    peak_db: float = 0.0
    scatter: float = 0.0  # how unequally the satellites move, 1 under jamming
    drop_integral_db_s: float = 0.0  # decays slowly, so it spans pauses in the jamming
    recent_min_db: float = 0.0  # the recent minimum of `sustained_db`

    @classmethod
    def from_first_epoch(cls, statistics: BandStatistics) -> "Baseline":
        return cls(
            list(statistics.top_dbhz), statistics.tracked, statistics.unlocked, statistics.common_db
        )

    @property
    def is_ready(self) -> bool:
        return self.age_s >= WARM_UP_S and self.epoch_count >= 3

    @property
    def is_settled(self) -> bool:
        """Whether the drop is shallow and persistent, which unjammed receivers show too."""
        shallow_db = _SHALLOW_STEP_DB if self.onset >= _COMMON_MODE_THRESHOLD else _SHALLOW_SLIDE_DB
        return self.peak_db < shallow_db and self.drop_s > _SHALLOW_S

    @property
    def is_unreversed(self) -> bool:
        """Whether the drop began with a sharp common step, of which at least half remains."""
        return self.onset >= _SHARPNESS_THRESHOLD and self.drop_db >= 0.5 * self.peak_db

    @property
    def is_held(self) -> bool:
        """Whether the drop integral is high and the signals have not fully recovered."""
        return self.drop_integral_db_s > _HIGH_INTEGRAL_DB_S and self.sustained_db > _RECOVERED_DB

    def create_empty_statistics(self) -> BandStatistics:
        """Return the band's statistics for an epoch in which none of its signals is tracked."""
        return BandStatistics(
            tracked=0,
            top_dbhz=[],
            common_db=self.common_db,
            least_affected_margin_db=0.0,
            spread_db=self.spread_db,
            step_db=0.0,
            step_spread_db=self.step_spread_db,
            changed=0,
            unlocked=1.0,
        )

    def update(
        self, statistics: BandStatistics, step_s: float, gain_down: bool, is_all_lost: bool
    ) -> None:
        """Measure one epoch against the reference level, and then update that level."""
        self._measure_drop(statistics, step_s)
        if self.drop_integral_db_s:
            self._decay_drop_integral(step_s)
        if self.drop_db > 0.7 + 1.3 * self.noise_db and self.is_ready:
            self._update_drop_state(statistics, step_s, is_all_lost)
            if not gain_down:
                self._leak_reference(statistics, step_s)
            return
        if self.drop_integral_db_s > _HIGH_INTEGRAL_DB_S:  # do not learn a pause in jamming
            return
        if self.drop_s:
            self._decay_drop_state(step_s)
        # Receivers overshoot after a jammer, so a rise just after a drop is not learned.
        if statistics.tracked and not (self.drop_s and self.drop_db < -self.noise_db):
            self._update_reference(statistics, step_s)

    def update_contrast(self, other_drop_db: float) -> float:
        """Return this band's drop minus `other_drop_db`, normalized by their mean difference."""
        if self.drop_s < 5.0 and self.drop_integral_db_s < _LOW_INTEGRAL_DB_S:
            excess = abs(self.drop_db - other_drop_db) - self.inter_band_db
            limit = self.inter_band_db + 0.5
            count = self.epoch_count + 2 if self.epoch_count + 2 < _FOLLOW_S else _FOLLOW_S
            self.inter_band_db += (excess if excess < limit else limit) / count
        other = other_drop_db if other_drop_db > 0.0 else 0.0
        return (self.drop_db - other) / (0.3 + self.inter_band_db + 0.15 * other)

    def _measure_drop(self, statistics: BandStatistics, step_s: float) -> None:
        tracked, top, ranks = statistics.tracked, statistics.top_dbhz, self.ranks_dbhz
        margin, spread = statistics.least_affected_margin_db, statistics.spread_db
        step, step_spread = statistics.step_db, statistics.step_spread_db
        count = len(top)
        if count > len(ranks):
            ranks += [cn0 + self.drop_db for cn0 in top[len(ranks) :]]
        if top:
            drop = (sum(ranks[:count]) - sum(top)) / count
            self.best_drop_db = ranks[0] - top[0]
        else:
            drop = self.best_drop_db = max(ranks[0] - _LOST_DBHZ, 10.0)
        self.step_db, self.drop_db = drop - self.drop_db, drop
        self.recent_db = recent = statistics.common_db - self.common_db
        self.common_db += recent * (step_s / _RECENT_S if step_s < 15.0 else 0.5)
        self.noise_db = noise = (
            0.2
            + 0.6 * self.wander_db
            + 0.12 * self.spread_db
            + 0.025 * self.spread_db * self.fade_db
        )
        self.excess_step_spread_db += 0.3 * (
            step_spread - self.step_spread_db - self.excess_step_spread_db
        )
        sustained = self.sustained_db
        sustained += (drop - sustained) * (step_s / _SUSTAINED_S if step_s < _SUSTAINED_S else 1.0)
        self.sustained_db = sustained if sustained < drop + 2.5 * noise else drop + 2.5 * noise
        # Some phones repeat a lost signal's last value for half a minute.
        self.changed += 0.5 * (statistics.changed - self.changed)
        live_fraction = tracked / self.tracked
        if (
            self.mean_changed > _MIN_CHANGED_COUNT
            and self.changed < _STALE_FRACTION * self.mean_changed * live_fraction
        ):
            live_fraction = self.changed / (_STALE_FRACTION * self.mean_changed)
        self.lost += 0.3 * (1.0 - live_fraction - self.lost)
        count_weight = 1.0 if tracked > 6 else tracked / 7
        shared = step if step < self.step_db else self.step_db
        self.sharpness = count_weight * shared / (0.3 + self.jitter_db + 0.15 * step_spread)
        unequal = spread - self.spread_db if spread > self.spread_db else 0.0
        # A slow fall has little that is recent, so its whole depth counts too, by half.
        self.min_drop_db = drop if drop < self.best_drop_db else self.best_drop_db
        half = self.min_drop_db * 0.5
        fall = (recent if recent > half else half) if tracked else 0.0
        min_fall = fall - (margin if margin < unequal else unequal)
        self.common_mode = count_weight * min_fall / (noise + 0.15 * unequal)

    def _update_reference(self, statistics: BandStatistics, step_s: float) -> None:
        self.epoch_count += 1
        self.age_s += step_s
        if self.fade_db:
            self.fade_db -= self.fade_db * min(step_s / _FADE_MEMORY_S, 1.0)
        rate = step_s / _FOLLOW_S if step_s < 30.0 else 0.25
        if self.age_s < _FOLLOW_S:
            rate = 1 / self.epoch_count
        drop, limit = self.drop_db, 2.0 * self.noise_db
        if self.epoch_count > 1:
            noise_rate = rate if rate < 0.2 else 0.2
            distance = drop if drop > 0.0 else -drop if drop > -limit else limit
            jitter, limit = abs(statistics.step_db), 3.0 * self.jitter_db + 0.5
            jitter = jitter if jitter < limit else limit
            self.wander_db += noise_rate * (distance - self.wander_db)
            self.jitter_db += noise_rate * (jitter - self.jitter_db)
            self._update_spread(statistics, noise_rate)
        self.mean_changed += rate * (statistics.changed - self.mean_changed)
        self._move_reference(
            statistics, max(rate, min(step_s / _RISE_S, 0.5)) if drop < -3.0 else rate
        )

    def _update_spread(self, statistics: BandStatistics, rate: float) -> None:
        self.spread_db += rate * (statistics.spread_db - self.spread_db)
        self.step_spread_db += rate * (statistics.step_spread_db - self.step_spread_db)

    def _move_reference(self, statistics: BandStatistics, rate: float) -> None:
        ranks = self.ranks_dbhz
        for rank, cn0 in enumerate(statistics.top_dbhz):
            ranks[rank] += rate * (cn0 - ranks[rank])
        self.tracked += rate * (statistics.tracked - self.tracked)
        self.unlocked += rate * (statistics.unlocked - self.unlocked)

    def _update_drop_state(
        self, statistics: BandStatistics, step_s: float, is_all_lost: bool
    ) -> None:
        if is_all_lost and self.drop_db - self.step_db < 3.0 and self.lost < 0.5:
            self.onset = -5.0
        elif self.sharpness > self.onset and self.sharpness > 1.0:
            self.onset = self.sharpness
        self.drop_s += step_s
        if self.common_mode > self.peak_common_mode:
            self.peak_common_mode = self.common_mode
        if self.drop_db > self.peak_db and (statistics.tracked >= 4 or self.onset >= 0.0):
            self.peak_db = self.drop_db
        if statistics.tracked >= 4:
            scatter = statistics.spread_db / (0.3 + self.spread_db + 0.1 * self.drop_db)
            rate = 1 / self.drop_s if self.drop_s < 20.0 else 0.05
            self.scatter += rate * ((scatter if scatter < 4.0 else 4.0) - self.scatter)
            passing = (
                self.onset < _SHARPNESS_THRESHOLD and self.drop_integral_db_s < _LOW_INTEGRAL_DB_S
            )
            if passing and statistics.top_dbhz[-1] > _USABLE_DBHZ:  # the surroundings change
                self._update_spread(statistics, min(step_s / _FOLLOW_S, 0.2))
        if self.drop_integral_db_s < _MAX_INTEGRAL_DB_S and (
            statistics.tracked or self.onset >= 0.0
        ):
            depth = self.min_drop_db - (2.0 * self.noise_db if self.noise_db > 2.0 else 4.0)
            self.drop_integral_db_s += step_s * (
                0.0 if depth < 0.0 else depth if depth < 10.0 else 10.0
            )

    def _decay_drop_integral(self, step_s: float) -> None:
        drop, noise = self.drop_db, self.noise_db
        deeper_db = self.sustained_db - self.recent_min_db
        self.recent_min_db += (
            deeper_db * step_s / (step_s + _RECENT_MIN_MEMORY_S) if deeper_db > 0.0 else deeper_db
        )
        switched_off = drop < 2.0 + noise and self.step_db < -_OFF_STEP_DB - noise
        if switched_off or self.drop_integral_db_s < 1.0:
            self.drop_integral_db_s = self.recent_min_db = 0.0
        elif self.sustained_db < _RECOVERED_DB or drop < -noise:
            self.drop_integral_db_s *= _INTEGRAL_DECAY**step_s
        else:
            self.drop_integral_db_s /= 1.0 + step_s / _INTEGRAL_MEMORY_S

    def _decay_drop_state(self, step_s: float) -> None:
        if self.drop_s >= _MAX_FADE_S:  # a long drop may be jamming: not a fade
            self.peak_db = 0.0
        elif (
            0 <= self.onset < _SHARPNESS_THRESHOLD and self.peak_common_mode < _SHARPNESS_THRESHOLD
        ):
            self.fade_db = max(self.fade_db, min(self.peak_db, _MAX_FADE_DB))
        decay = _DROP_STATE_DECAY**step_s if self.drop_s > 0.05 else 0.0
        self.drop_s *= decay
        self.onset *= decay
        self.peak_common_mode *= decay
        self.peak_db *= decay
        self.scatter *= decay

    def _leak_reference(self, statistics: BandStatistics, step_s: float) -> None:
        """Let the baseline follow a drop, the more slowly the more it looks like a jammer."""
        drop = self.drop_db
        evidence = self.onset if self.onset > self.peak_common_mode else self.peak_common_mode
        if not statistics.tracked:  # a band that stays empty decays until it is no longer ready
            rate = (
                0.0 if evidence >= _COMMON_MODE_THRESHOLD or self.tracked < 0.1 else 1 / _FORGET_S
            )
        elif self.drop_integral_db_s > _HIGH_INTEGRAL_DB_S:
            rate = 0.0 if evidence >= _SHARPNESS_THRESHOLD else _LEAK_DB_PER_S / drop
        elif self.best_drop_db < 0.3 * drop and self.peak_db < 3 * drop:
            rate = 1 / _RELEASE_S
        elif (drop < 3.0 and drop < 0.6 * self.peak_db) or (
            self.is_settled and self.onset >= _COMMON_MODE_THRESHOLD
        ):
            rate = 1 / _FOLLOW_S
        elif evidence < _COMMON_MODE_THRESHOLD:
            rate = _UNEQUAL_LEAK_DB_PER_S / drop
        else:
            rate = 0.0 if evidence >= _SHARPNESS_THRESHOLD else _LEAK_DB_PER_S / drop
        if rate:
            self._move_reference(statistics, rate * min(step_s, 30))
