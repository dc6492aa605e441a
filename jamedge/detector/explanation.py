"""The human-readable reason for a drop."""

from jamedge.core.bands import BANDS
from jamedge.detector.features import FeatureExtractor
from jamedge.detector.resampler import DropCandidate


def explain_drop(extractor: FeatureExtractor, candidate: DropCandidate) -> str:
    """Return a text such as "L1 down 19 dB on 14 of 15 satellites, gain down 8 dB"."""
    band = extractor.bands[candidate.band]
    name, expected_count = (
        BANDS[candidate.band],
        max(round(band.baseline.tracked), candidate.tracked),
    )
    if candidate.tracked:
        affected_count = expected_count - extractor.cn0_tracker.count_unaffected(
            candidate.band, candidate.drop_db
        )
        satellites = f"{affected_count} of {expected_count} satellites"
        reason = f"{name} down {candidate.drop_db:.0f} dB on {satellites}"
    else:
        reason = f"{name} lost all {expected_count} satellites"
    if band.gain and band.gain.drop_db >= 2 and candidate.gain == "down":
        qualifier = "" if band.gain.is_in_db else "about "
        reason += f", gain down {qualifier}{band.gain.drop_db:.0f} dB"
    elif candidate.gain == "steady":
        reason += ", gain steady"
    if band.gain and band.gain.is_flagged:
        reason += ", and the receiver flags jamming"
    return reason
