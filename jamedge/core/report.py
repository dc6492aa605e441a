"""The RSS report: the jamming power that one device received, with position and time."""

from datetime import datetime
from typing import Literal, NamedTuple

Bound = Literal["exact", "upper", "lower"]


class PowerEstimate(NamedTuple):
    """The interference in one band in one second. The fields are those of `Report`."""

    band: str
    i0_n0_db: float
    sigma_db: float
    bound: Bound
    jammed: bool


class Report(NamedTuple):
    """The jamming power that one device received in one band.

    `device`, `boot_id` and `sequence` identify a report. A higher `revision` replaces a lower one.
    """

    time: datetime | None
    """UTC, or None while the receiver has no date."""
    device: str
    """The device name."""
    band: str
    """The frequency group, such as "L1"."""
    lat: float | None
    """WGS 84 latitude in degrees, or None if no position is known."""
    lon: float | None
    """WGS 84 longitude in degrees."""
    pos_sigma_m: float | None
    """RMS horizontal position error."""
    rss_db: float
    """Jammer power at the antenna in dBW, derived from `i0_n0_db`."""
    sigma_db: float
    """One-sigma error of `rss_db`."""
    bound: Bound
    """One of "exact"; "upper" below the detection limit; "lower" if saturated."""
    i0_n0_db: float
    """Interference density over noise density."""
    jammed: bool
    """False in a quiet report, which records a non-detection at this position."""
    onset: bool = False
    """True in a band's first report of an alarm."""
    boot_id: int = 0
    """A random number for each `Monitor`."""
    sequence: int = 0
    """The report's number within `boot_id`."""
    revision: int = 0
    """Incremented when a later fix improves the position."""
