"""Lookup of a protocol's numeric identifiers for a `Signal`."""

from collections.abc import Iterator
from functools import cache
from typing import NamedTuple

from jamedge.core.bands import BANDS
from jamedge.core.epoch import BAND_SHIFT, Epoch, Signal
from jamedge.formats.signal_ids import pack_rinex_key


class IdentifiedSignal(NamedTuple):
    system: str
    prn: int  # as in RINEX
    signal_id: int
    signal: Signal


def get_signal_band(system: str, signal_name: str) -> str:
    """Return the band of a RINEX signal name, such as "1C"."""
    return BANDS[pack_rinex_key(system, 1, signal_name) >> BAND_SHIFT]


class SignalIdLookup:
    """The inverse of a decoder's table from signal ID to RINEX signal name."""

    def __init__(self, signal_ids: dict[str, dict[int, str]]) -> None:
        self._signal_ids = signal_ids
        self._get_signal_id = cache(self._find_signal_id)

    def identify_signals(self, epoch: Epoch) -> Iterator[IdentifiedSignal]:
        """Yield the signals of `epoch` for which the protocol has an ID."""
        for signal in epoch.signals or ():
            system = signal.sv[0]
            if (signal_id := self._get_signal_id(system, signal.band, signal.code)) is not None:
                yield IdentifiedSignal(system, int(signal.sv[1:]), signal_id, signal)

    def _find_signal_id(self, system: str, band: str, code: str) -> int | None:
        """Return the ID of the signal with `code` in `band`, or else of an open signal in it."""
        names = self._signal_ids[system]
        codes = {
            signal_id: name[1]
            for signal_id, name in names.items()
            if get_signal_band(system, name) == band
        }
        return min(
            codes, key=lambda key: (codes[key] != code, codes[key] not in "CIQL"), default=None
        )
