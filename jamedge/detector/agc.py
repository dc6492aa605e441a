"""AGC evidence. A jammer reduces the gain; a tunnel or a disconnected antenna does not."""

from collections.abc import Iterable
from dataclasses import dataclass

from jamedge.core.bands import BAND_INDEX, BANDS, CENTRE_MHZ
from jamedge.core.epoch import Agc

# u-blox gives no unit for agcCnt. One pairing with MON-SPAN's gain on an F9 suggests this scale.
_COUNTS_PER_DB = 117.0
_MIN_DROP_DB = 2.5
_MIN_COUNT_DROP_DB = 3.5  # above the F9's step of 351 counts, which occurs without jamming
_FOLLOW_S = 120.0
_MAX_READING_AGE_S = 35  # receivers send AGC as rarely as every 30 s

# A band with no reading of its own shares a front end with its nearest neighbour.
_NEIGHBOURS = [
    sorted(
        (other for other, name in enumerate(BANDS) if abs(CENTRE_MHZ[name] - centre) < 120),
        key=lambda other: abs(CENTRE_MHZ[BANDS[other]] - centre),
    )
    for centre in CENTRE_MHZ.values()
]


@dataclass(slots=True)
class AgcBaseline:
    """One front end's reference gain and flag rate. `baseline_schema` saves every field."""

    baseline_gain_db: float = 0.0
    reading_count: int = 0
    noise_db: float = 0.3
    is_in_db: bool = True
    flag_rate: float = 0.0  # some installations flag their host's emissions permanently
    drop_db: float = 0.0
    is_flagged: bool = False
    last_reading_s: int = 0

    @property
    def is_down(self) -> bool:
        min_drop_db = _MIN_DROP_DB if self.is_in_db else _MIN_COUNT_DROP_DB
        return self.is_flagged or (self.drop_db > min_drop_db and self.drop_db > 3 * self.noise_db)

    @property
    def is_steady(self) -> bool:
        return not self.is_down and self.drop_db < max(
            1.0 if self.is_in_db else 3.1, 4 * self.noise_db
        )

    def update(self, reading: Agc, second: int, is_undisturbed: bool) -> None:
        """Measure `reading`, and update the reference only if `is_undisturbed` by C/N0."""
        rate = max(
            1 / (self.reading_count + 1), min((second - self.last_reading_s) / _FOLLOW_S, 0.25)
        )
        self.last_reading_s = second
        flag = reading.jam_flag in ("warning", "critical")
        self.is_flagged = flag and self.reading_count >= 3 and self.flag_rate < 0.5
        if is_undisturbed:
            self.flag_rate += rate * (flag - self.flag_rate)
        gain_db = self._convert_to_gain_db(reading)
        if gain_db is not None:
            drop = self.baseline_gain_db - gain_db if self.reading_count else 0.0
            self.drop_db = drop
            if is_undisturbed:
                self.baseline_gain_db += rate * (gain_db - self.baseline_gain_db)
                distance = min(abs(drop), 3 * self.noise_db + 1)
                self.noise_db += min(rate, 0.2) * (distance - self.noise_db)
        self.reading_count += is_undisturbed

    def _convert_to_gain_db(self, reading: Agc) -> float | None:
        """Keep to one scale: dB where the receiver gives it, and counts otherwise."""
        if reading.gain_db is not None:
            if not self.is_in_db:
                self.is_in_db, self.reading_count = True, 0
            return reading.gain_db
        if reading.count is None or (self.is_in_db and self.baseline_gain_db):
            return None
        self.is_in_db = False
        return reading.count / _COUNTS_PER_DB


class AgcTracker:
    """The front ends of one receiver, by band index."""

    def __init__(self) -> None:
        self.by_band: dict[int, AgcBaseline] = {}
        self.evidence: set[str] = set()

    def update(self, readings: Iterable[Agc], second: int, is_undisturbed: bool) -> None:
        for reading in readings:
            band = BAND_INDEX[reading.band]
            if band not in self.by_band:
                self.by_band[band] = AgcBaseline()
            self.by_band[band].update(reading, second, is_undisturbed)
            if reading.gain_db or reading.count:  # phones without AGC may report a constant 0
                self.evidence.add("agc")
            if reading.jam_flag:
                self.evidence.add("jam_flag")

    def get_for_band(self, band: int, second: int) -> AgcBaseline | None:
        """Return the nearest front end to `band` that has a reference and a recent reading."""
        for neighbour in _NEIGHBOURS[band]:
            gain = self.by_band.get(neighbour)
            is_learned = (
                gain and gain.reading_count >= 3 and (gain.baseline_gain_db or gain.is_flagged)
            )
            if gain and is_learned and second - gain.last_reading_s <= _MAX_READING_AGE_S:
                return gain
        return None
