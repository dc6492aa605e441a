"""Frequency groups. A jammer affects a frequency, whichever constellation transmits on it."""

from functools import lru_cache

CENTRE_MHZ = {
    "L1": 1575.42,  # GPS, QZSS and SBAS L1, Galileo E1, BeiDou B1C
    "G1": 1602.0,  # GLONASS L1
    "B1": 1561.098,  # BeiDou B1I
    "L5": 1176.45,  # GPS, QZSS, SBAS and NavIC L5, Galileo E5a, BeiDou B2a
    "E5b": 1207.14,  # Galileo E5b and E5 AltBOC, BeiDou B2I and B2b, GLONASS L3
    "L2": 1227.6,  # GPS and QZSS L2
    "G2": 1246.0,  # GLONASS L2
    "E6": 1273.6,  # BeiDou B3 (1268.52), Galileo E6 and QZSS L6 (1278.75)
}

# Packets, the bridge protocol and saved baselines store these indices: only ever append.
BANDS = tuple(CENTRE_MHZ)
BAND_INDEX = {band: index for index, band in enumerate(BANDS)}
L1 = BAND_INDEX["L1"]

_HALF_WIDTH_MHZ = 16.0


@lru_cache(maxsize=256)  # a receiver names the same few frequencies in every epoch
def find_band(frequency_hz: float) -> str | None:
    """Return the group nearest to a carrier frequency, or None outside all (NavIC's S band)."""
    mhz = frequency_hz / 1e6
    band = min(BANDS, key=lambda name: abs(CENTRE_MHZ[name] - mhz))
    return band if abs(CENTRE_MHZ[band] - mhz) <= _HALF_WIDTH_MHZ else None
