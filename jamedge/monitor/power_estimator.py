"""From a C/N0 drop to the jammer's received power."""

import math

from jamedge.core.bands import BANDS
from jamedge.core.power import convert_drop_to_i0_n0_db
from jamedge.core.report import Bound, PowerEstimate
from jamedge.detector.cn0_statistics import TOP_SIGNAL_COUNT
from jamedge.detector.features import BandState

_FLOOR_SIGMA_DB = 1.0  # satellites and signal types are affected unequally
_SATURATED_SIGMA_DB = 3.0
_FALSE_TRACK_DBHZ = 22.0  # under heavy jamming, noise is tracked at up to about this level
_FALSE_DROP_DB = 22.0  # signals that weak and this far down are treated as false tracks


def estimate_power(band: BandState, jammed: bool) -> PowerEstimate | None:
    """Estimate the interference in `band`, or return None if it is unjammed and untracked."""
    baseline, top_dbhz = band.baseline, band.statistics.top_dbhz
    drop_db = baseline.drop_db
    bound: Bound
    if not jammed:  # any drop may be blockage, so it gives an upper bound
        if not top_dbhz:
            return None
        drop_db = max(drop_db, 0.0) + 2 * baseline.noise_db
        bound, sigma_db = "upper", _FLOOR_SIGMA_DB
    elif not top_dbhz or (top_dbhz[0] <= _FALSE_TRACK_DBHZ and drop_db > _FALSE_DROP_DB):
        gain_db = band.gain.drop_db if band.gain and band.gain.is_in_db else 0.0
        measured_db = min(band.last_tracked_drop_db, _FALSE_DROP_DB)
        drop_db = max(baseline.ranks_dbhz[0] - _FALSE_TRACK_DBHZ, measured_db, gain_db, 3.0)
        bound, sigma_db = "lower", _SATURATED_SIGMA_DB
    else:
        # The baseline ages while it is held, and the conversion amplifies a small drop's error.
        drop_db = drop_db if drop_db > 0.5 else 0.5
        noise_db = baseline.noise_db * math.sqrt(TOP_SIGNAL_COUNT / len(top_dbhz))
        ageing_db = baseline.drop_s / 1800.0 if baseline.drop_s < 1800.0 else 1.0
        converted_db = math.hypot(noise_db, ageing_db) / (1.0 - 10.0 ** (-drop_db / 10.0))
        bound, sigma_db = "exact", math.hypot(converted_db, _FLOOR_SIGMA_DB)
    return PowerEstimate(
        band=BANDS[band.index],
        i0_n0_db=convert_drop_to_i0_n0_db(drop_db),
        sigma_db=sigma_db,
        bound=bound,
        jammed=jammed,
    )
