"""Sampling of a file's first and last epochs, to identify its receiver and its time span."""

import math
import re
from contextlib import closing, suppress
from pathlib import Path

from jamedge.core.epoch import Epoch, Position, Signals
from jamedge.core.errors import InputError
from jamedge.formats import Decoder
from jamedge.formats.gnss_time import align_time_of_day
from jamedge.sources.files import InputFile

MAX_UNIDENTIFIED_BYTES = 4 << 20  # input with no format signature by this offset is not a recording
MAX_JOIN_GAP_S = 60.0  # the largest gap or overlap between consecutive files of one recording
_MAX_CONTIGUOUS_GAP_S = 2.5
_SAMPLE_BYTES, _SAMPLE_EPOCHS = 1 << 15, 5
_MAX_MARKER_DISTANCE_DEG = 0.01  # about a kilometre
_MAX_CONTINUITY_SCORE = 4  # exceeds the sum of the three weak criteria

_EXTENSIONS = re.compile(r"(\.[^.]{1,5})?(\.(gz|bz2|xz|zip|z))*$", re.IGNORECASE)
# Dates and sequence numbers, but not the 7 of "rx7".
_SEQUENCE_NUMBERS = re.compile(r"(?<![a-z0-9])\d+(t\d+)?z?|\d{4,}[a-x]?\d*$")


def get_stem(file: InputFile) -> str:
    """Return the name of `file` without its format and compression extensions."""
    name = Path(file.member or file.path).name
    return _EXTENSIONS.sub("", name, count=1) or name


class FileProbe:
    """The properties of one file that determine its station. The constructor reads the file."""

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self.error_message: str | None = None  # set if the file has no epochs
        self.format: str | None = None
        self.receiver: str | None = None
        self.marker: str | None = None
        self.start_s: float | None = None
        self.end_s: float | None = None
        self.has_date = False
        self._marker_position: Position | None = None
        self._signal_hashes: dict[float, int] = {}  # by epoch time
        directory, stem = (
            _SEQUENCE_NUMBERS.sub("", name.lower())
            for name in (str(Path(file.label).parent), get_stem(file))
        )
        self._series_name = directory, stem
        # Equal for part1 and part2, but also for rx1 and rx2.
        self.name_pattern = directory, re.sub(r"\d", "", stem)
        self._sample_file()

    def _sample_file(self) -> None:
        decoder = Decoder()
        first_epochs: list[Epoch] = []
        tail, decoded_bytes = b"", 0
        try:
            with closing(self.file.read_chunks()) as chunks:
                for chunk in chunks:
                    while (
                        chunk
                        and len(first_epochs) < _SAMPLE_EPOCHS
                        and decoded_bytes < MAX_UNIDENTIFIED_BYTES
                    ):
                        sample, chunk = chunk[:_SAMPLE_BYTES], chunk[_SAMPLE_BYTES:]
                        first_epochs += decoder.feed(sample)
                        decoded_bytes += len(sample)
                    if chunk and (decoder.marker or not first_epochs):
                        break
                    tail = (tail + chunk)[-4 * _SAMPLE_BYTES :]
        except InputError as error:
            self.error_message = str(error)
        last_epochs: list[Epoch] = []
        if tail:  # the decoder has read the header, and resynchronises after the omitted bytes
            with suppress(InputError):
                last_epochs = decoder.feed(b"\0\n" + tail)[1:]
        (last_epochs if tail else first_epochs).extend(decoder.finish())
        self.error_message = (
            None if first_epochs else self.error_message or decoder.explain_missing_cn0()
        )
        self.format = decoder.format if decoder.format in ("rinex", "gnsslogger") else "stream"
        self.receiver, self.marker = decoder.receiver, decoder.marker
        if first_epochs:
            self._marker_position = first_epochs[0].position if self.marker else None
            self._record_epochs(first_epochs + last_epochs)

    def _record_epochs(self, epochs: list[Epoch]) -> None:
        times_s = [epoch.time for epoch in epochs if epoch.time is not None]
        self.has_date = bool(times_s)
        times_s = times_s or [epoch.clock_s for epoch in epochs if epoch.clock_s is not None]
        if times_s:
            self.start_s = min(_remove_time_outliers(times_s[:3]))
            self.end_s = max(_remove_time_outliers(times_s[-3:]))
        self._signal_hashes = {
            round(epoch.time, 1): _hash_signals(epoch.signals)
            for epoch in epochs
            if epoch.time is not None and epoch.signals
        }

    def compute_gap_s(self, earlier: "FileProbe") -> float:
        """Return the time from the end of `earlier` to the start of this file, or NaN."""
        if self.start_s is None or earlier.end_s is None or self.has_date != earlier.has_date:
            return math.nan
        gap_s = self.start_s - earlier.end_s
        return gap_s if self.has_date else align_time_of_day(gap_s, 0)

    def score_continuity(self, earlier: "FileProbe") -> int:
        """Return the evidence that this file continues `earlier`, from 0 (it does not) to 4."""
        if (self.format, self.marker) != (earlier.format, earlier.marker):
            return 0
        if self.receiver and earlier.receiver and self.receiver != earlier.receiver:
            return 0
        hashes, earlier_hashes = self._signal_hashes, earlier._signal_hashes
        common_times_s = hashes.keys() & earlier_hashes.keys()
        match_count = sum(hashes[time_s] == earlier_hashes[time_s] for time_s in common_times_s)
        if match_count or len(common_times_s) > 2:  # an epoch split between files differs too
            return _MAX_CONTINUITY_SCORE if 2 * match_count >= len(common_times_s) - 2 else 0
        if self.marker:
            is_distant = _are_distant(self._marker_position, earlier._marker_position)
            return 0 if is_distant else _MAX_CONTINUITY_SCORE
        gap_s = self.compute_gap_s(earlier)
        min_duration_s = min((probe.end_s or 0) - (probe.start_s or 0) for probe in (self, earlier))
        if -gap_s > min(MAX_JOIN_GAP_S, min_duration_s / 2):  # two concurrent receivers
            return 0
        return (
            (abs(gap_s) <= _MAX_CONTIGUOUS_GAP_S)
            + (self._series_name == earlier._series_name)
            + (self.name_pattern == earlier.name_pattern)
        )


def _are_distant(first: Position | None, second: Position | None) -> bool:
    if first is None or second is None:
        return False
    return math.dist((first.lat, first.lon), (second.lat, second.lon)) > _MAX_MARKER_DISTANCE_DEG


def _remove_time_outliers(times_s: list[float]) -> list[float]:
    median_s = sorted(times_s)[len(times_s) // 2]
    return [time_s for time_s in times_s if abs(time_s - median_s) <= MAX_JOIN_GAP_S]


def _hash_signals(signals: Signals) -> int:
    return hash((signals.keys.tobytes(), signals.cn0_dbhz.tobytes()))
