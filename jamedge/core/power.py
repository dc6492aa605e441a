"""Conversions between C/N0 drop, I0/N0 and received jammer power."""

import math

NOISE_DENSITY_DBW_HZ = -201.5
CHIP_RATE_HZ = 1.023e6  # L1 C/A
# The waveform is unknown, so all bands and receivers assume 2 MHz noise. The resulting offset is
# the same for every receiver of one jammer, and the localizer does not need P0.
QUALITY_FACTOR = 2.22
RSS_OFFSET_DB = NOISE_DENSITY_DBW_HZ + 10 * math.log10(QUALITY_FACTOR * CHIP_RATE_HZ)


def convert_drop_to_i0_n0_db(drop_db: float) -> float:
    """Return interference density over noise density, for a C/N0 drop `drop_db` > 0."""
    return 10.0 * math.log10(10.0 ** (drop_db / 10.0) - 1.0)


def convert_i0_n0_to_rss_dbw(i0_n0_db: float) -> float:
    """Return the jammer power at the antenna."""
    return i0_n0_db + RSS_OFFSET_DB
