"""The saved baseline: versioned JSON, with which a station detects jamming from its first epoch."""

import json
from collections.abc import Mapping
from copy import deepcopy
from dataclasses import replace
from typing import Any, NamedTuple, TypeVar

import numpy as np

from jamedge.core.bands import BAND_INDEX, BANDS
from jamedge.core.errors import BaselineError
from jamedge.detector.agc import AgcBaseline
from jamedge.detector.baseline import Baseline
from jamedge.detector.features import BandState, FeatureExtractor

BASELINE_VERSION = 1

# The file format: each stored key, and the attribute that holds it. Attributes may be renamed;
# a change of the keys needs a new `BASELINE_VERSION` and a migration.
_BAND_SCHEMA = {
    "ranks_dbhz": "ranks_dbhz",
    "tracked": "tracked",
    "unlocked": "unlocked",
    "common_db": "common_db",
    "epochs": "epoch_count",
    "age_s": "age_s",
    "wander_db": "wander_db",
    "jitter_db": "jitter_db",
    "spread_db": "spread_db",
    "step_spread_db": "step_spread_db",
    "fade_db": "fade_db",
    "changing": "mean_changed",
    "apart_db": "inter_band_db",
    "drop_db": "drop_db",
    "best_drop_db": "best_drop_db",
    "least_db": "min_drop_db",
    "step_db": "step_db",
    "recent_db": "recent_db",
    "noise_db": "noise_db",
    "sharpness": "sharpness",
    "together": "common_mode",
    "churn_db": "excess_step_spread_db",
    "lost": "lost",
    "changed": "changed",
    "sustained_db": "sustained_db",
    "drop_s": "drop_s",
    "onset": "onset",
    "unison": "peak_common_mode",
    "peak_db": "peak_db",
    "scatter": "scatter",
    "burden_db_s": "drop_integral_db_s",
    "lull_db": "recent_min_db",
}
_AGC_SCHEMA = {
    "usual_db": "baseline_gain_db",
    "readings": "reading_count",
    "noise_db": "noise_db",
    "in_db": "is_in_db",
    "usual_flag": "flag_rate",
    "drop_db": "drop_db",
    "flagged": "is_flagged",
    "second": "last_reading_s",
}

_Record = TypeVar("_Record", Baseline, AgcBaseline)


class ReceiverIdentity(NamedTuple):
    """What distinguishes one receiver from another. An empty value is unknown."""

    receiver: str
    format: str
    signal_types: frozenset[int]  # from `Cn0Tracker.get_signal_types`

    def is_compatible_with(self, saved: "ReceiverIdentity") -> bool:
        """Under jamming a receiver may track fewer signal types than were saved, but not more."""
        pairs = (self.receiver, saved.receiver), (self.format, saved.format)
        names_match = all(now == then or not (now and then) for now, then in pairs)
        return names_match and self.signal_types <= saved.signal_types

    def merge_with(self, saved: "ReceiverIdentity") -> "ReceiverIdentity":
        """Return this identity, with what is still unknown taken from `saved`."""
        return ReceiverIdentity(
            receiver=self.receiver or saved.receiver,
            format=self.format or saved.format,
            signal_types=self.signal_types | saved.signal_types,
        )


class BaselineSnapshot(NamedTuple):
    """The content of a saved baseline. Bands are given by index."""

    identity: ReceiverIdentity
    band_baselines: dict[int, Baseline]
    agc_baselines: dict[int, AgcBaseline]
    jammed_bands: tuple[int, ...]

    @classmethod
    def capture(
        cls, identity: ReceiverIdentity, extractor: FeatureExtractor, jammed_bands: tuple[int, ...]
    ) -> "BaselineSnapshot":
        band_baselines = {band.index: band.baseline for band in extractor.ready_bands}
        return cls(identity, band_baselines, extractor.agc.by_band, jammed_bands)

    @classmethod
    def from_bytes(cls, data: bytes) -> "BaselineSnapshot":
        try:
            stored = json.loads(data)
            if stored["version"] != BASELINE_VERSION:
                raise ValueError(f"its version is {stored['version']}; upgrade jamedge")
            signal_types = frozenset(stored["signal_kinds"])
            return cls(
                ReceiverIdentity(stored["receiver"], stored["format"], signal_types),
                _load_records(Baseline, _BAND_SCHEMA, stored["bands"]),
                _load_records(AgcBaseline, _AGC_SCHEMA, stored["gains"]),
                tuple(BAND_INDEX[band] for band in stored["jammed"]),
            )
        except (KeyError, TypeError, ValueError, AttributeError, RecursionError) as error:
            raise BaselineError(f"the saved baseline cannot be read: {str(error)[:80]}") from error

    def to_bytes(self) -> bytes:
        stored = {
            "version": BASELINE_VERSION,
            "receiver": self.identity.receiver,
            "format": self.identity.format,
            "signal_kinds": sorted(self.identity.signal_types),
            "bands": _dump_records(_BAND_SCHEMA, self.band_baselines),
            "gains": _dump_records(_AGC_SCHEMA, self.agc_baselines),
            "jammed": [BANDS[band] for band in self.jammed_bands],
        }
        return json.dumps(stored).encode()

    def restore_into(self, extractor: FeatureExtractor) -> None:
        """Restore the per-band state. Per-satellite state is not saved, as satellites move."""
        for index, baseline in self.band_baselines.items():
            extractor.bands[index] = BandState(index, replace(deepcopy(baseline), common_db=0.0))
        for index, agc_baseline in self.agc_baselines.items():
            extractor.agc.by_band[index] = replace(agc_baseline, last_reading_s=-(10**6))


def _load_records(
    record_type: type[_Record], schema: Mapping[str, str], stored: dict[str, dict[str, Any]]
) -> dict[int, _Record]:
    records = {}
    for band, values in stored.items():
        attributes = {schema[key]: value for key, value in values.items()}  # others have defaults
        if not np.isfinite(np.hstack(list(attributes.values()))).all():
            raise ValueError(f"a value of band {band} is not finite")
        records[BAND_INDEX[band]] = record_type(**attributes)
    return records


def _dump_records(
    schema: Mapping[str, str], records: Mapping[int, object]
) -> dict[str, dict[str, Any]]:
    return {
        BANDS[band]: {key: getattr(record, attribute) for key, attribute in schema.items()}
        for band, record in records.items()
    }
