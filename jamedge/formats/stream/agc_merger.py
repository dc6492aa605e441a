"""Merging of the AGC fields of several messages into one reading for each band."""

from jamedge.core.bands import BAND_INDEX
from jamedge.core.epoch import BAND_SHIFT, Agc, Signals

LOWER_BAND = "lower"  # placeholder for a second RF block, resolved by the tracked signals
_LOWER_BANDS = ("L2", "L5")


class AgcMerger:
    """Collects readings for the next epoch, because their messages may have no timestamp."""

    def __init__(self) -> None:
        self._readings: dict[str, Agc] = {}
        self._lower_band: str | None = None

    def add_reading(self, reading: Agc) -> None:
        """Add `reading`. Its fields that are None keep their pending values."""
        if pending := self._readings.get(reading.band):
            reading = Agc(
                reading.band,
                gain_db=pending.gain_db if reading.gain_db is None else reading.gain_db,
                count=pending.count if reading.count is None else reading.count,
                jam_flag=reading.jam_flag or pending.jam_flag,
            )
        self._readings[reading.band] = reading

    def pop_readings(self, signals: Signals | None) -> list[Agc]:
        """Remove and return the pending readings. `signals` resolves `LOWER_BAND`."""
        if not self._readings:
            return []
        if lower := self._readings.pop(LOWER_BAND, None):
            self.add_reading(lower._replace(band=self._find_lower_band(signals)))
        readings, self._readings = list(self._readings.values()), {}
        return readings

    def _find_lower_band(self, signals: Signals | None) -> str:
        if self._lower_band is None and signals:
            tracked = set((signals.keys >> BAND_SHIFT).tolist())
            tracked_bands = (band for band in _LOWER_BANDS if BAND_INDEX[band] in tracked)
            self._lower_band = next(tracked_bands, None)
        return self._lower_band or next(filter(self._readings.__contains__, _LOWER_BANDS), "L2")
