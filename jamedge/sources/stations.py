"""Grouping of recordings by receiver, and reading of each group in time order."""

import math
import os
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from itertools import pairwise, takewhile
from pathlib import Path

from jamedge.core.epoch import Epoch
from jamedge.core.errors import DecodeError, InputError, MissingExtraError
from jamedge.formats import Decoder
from jamedge.formats.gnss_time import DAY_S
from jamedge.sources.compression import is_hidden
from jamedge.sources.file_probe import MAX_JOIN_GAP_S, MAX_UNIDENTIFIED_BYTES, FileProbe, get_stem
from jamedge.sources.files import STDIN, InputFile, list_input_files

# Epochs are buffered until the first C/N0, so that a file without any gives only an error.
_MAX_BUFFERED_EPOCHS = 5000
_MAX_TIME_STEP_S = 3600.0  # an epoch further than this from the previous one may be a time outlier
_MAX_OVERLAP_S = 2 * DAY_S  # keeps consecutive time outliers from suppressing the next file


class Station:
    """The files of one receiver. `read_blocks` sets `format`, `receiver` and `skipped_bytes`.

    Args:
        name: The name in output and messages.
        segments: The files in time order. Those of one segment are parts of one byte stream, and
            may be split inside a message.
    """

    def __init__(self, name: str, segments: Sequence[Sequence[InputFile]]) -> None:
        self.name = name
        self.format: str | None = None
        self.receiver: str | None = None
        self.skipped_bytes = 0
        self._segments = segments
        # The key is the path and the cause, so that an archive has one warning for each cause.
        self._skipped_file_warnings: dict[tuple[Path, str], str] = {}
        self._read_errors: list[InputError] = []
        self._latest_time_s = self._previous_time_s = self._overlap_end_s = math.nan
        self._has_cn0 = False

    @property
    def paths(self) -> list[Path]:
        return list(dict.fromkeys(file.path for segment in self._segments for file in segment))

    @property
    def size_bytes(self) -> int:
        return sum(file.size_bytes for segment in self._segments for file in segment)

    @property
    def warnings(self) -> list[str]:
        """A message for each file that was skipped or only partly read so far."""
        return [*self._skipped_file_warnings.values(), *map(str, self._read_errors)]

    def record_skipped_file(self, file: InputFile, cause: str) -> None:
        """Add a warning for an unreadable `file` that was found among this station's files."""
        warning = f"{file.label}: skipped its {file.size_bytes} bytes: {cause}"
        self._skipped_file_warnings.setdefault((file.path, cause), warning)

    def read_blocks(self) -> Iterator[list[Epoch]]:
        """Yield all epochs, in lists.

        Raises:
            DecodeError: No C/N0 could be read.
            MissingExtraError: No C/N0 could be read, and the first cause is a missing decompressor.
        """
        self._read_errors = []
        self.skipped_bytes, self._has_cn0 = 0, False
        self._latest_time_s = self._previous_time_s = math.nan
        buffered: list[Epoch] = []
        for segment in self._segments:
            decoder, is_pipe = Decoder(), segment[0].is_pipe
            self._overlap_end_s = self._latest_time_s
            for block in self._decode_segment(segment, decoder):
                buffered += self._remove_overlap(block)
                self._update_metadata(decoder)
                # Small blocks from a pipe indicate live input, which may be jammed from the start.
                is_live = is_pipe and 0 < len(block) <= 2
                if buffered and (self._has_cn0 or is_live or len(buffered) > _MAX_BUFFERED_EPOCHS):
                    yield buffered
                    buffered = []
            buffered += self._remove_overlap(decoder.finish())
            self._update_metadata(decoder)
            self.skipped_bytes += decoder.skipped_bytes
            if not decoder.has_cn0:
                self._read_errors.append(
                    DecodeError(f"{segment[0].label}: {decoder.explain_missing_cn0()}")
                )
        if not self._has_cn0:
            raise self._read_errors[0]
        if buffered:
            yield buffered

    def _decode_segment(
        self, segment: Sequence[InputFile], decoder: Decoder
    ) -> Iterator[list[Epoch]]:
        for file in segment:
            decoded_bytes = 0
            try:
                with closing(file.read_chunks()) as chunks:
                    for chunk in chunks:
                        yield decoder.feed(chunk)
                        decoded_bytes += len(chunk)
                        if decoded_bytes > MAX_UNIDENTIFIED_BYTES and decoder.format is None:
                            break
            except InputError as error:
                message = f"{file.label}: {error}"
                if decoded_bytes:
                    message += f"; skipped everything after the first {decoded_bytes} bytes"
                error_type = type(error) if isinstance(error, MissingExtraError) else DecodeError
                self._read_errors.append(error_type(message))

    def _update_metadata(self, decoder: Decoder) -> None:
        self.format = decoder.format or self.format
        self.receiver = decoder.receiver or self.receiver
        self._has_cn0 |= decoder.has_cn0

    def _remove_overlap(self, epochs: list[Epoch]) -> list[Epoch]:
        """Drop the epochs at the start of a segment that an earlier segment already covered."""
        if len(self._segments) == 1:
            return epochs
        new_epochs = []
        for epoch in epochs:
            if epoch.time is not None:
                is_time_jump = abs(epoch.time - self._previous_time_s) > _MAX_TIME_STEP_S
                self._previous_time_s = epoch.time
                if 0 <= self._overlap_end_s - epoch.time <= _MAX_OVERLAP_S:
                    continue
                if not is_time_jump:
                    self._latest_time_s, self._overlap_end_s = epoch.time, math.nan
            new_epochs.append(epoch)
        return new_epochs


def group_stations(paths: Iterable[str | os.PathLike[str]]) -> list[Station]:
    """Group files, directories and "-" (standard input) into stations.

    Raises:
        InputError: A path does not exist, or is a directory without files.
    """
    files = _collect_files([Path(path) for path in paths])
    standalone_files = [file for file in files if file.is_pipe or len(files) == 1]
    probes = [FileProbe(file) for file in files if file not in standalone_files]
    probes.sort(key=_get_sort_key)
    groups = _group_probes(probe for probe in probes if probe.error_message is None)
    stations = [Station(_derive_name(group), _split_into_segments(group)) for group in groups]
    for probe in probes:
        if not probe.error_message:
            continue
        matching_stations = [
            station
            for station, group in zip(stations, groups, strict=True)
            if group[0].name_pattern == probe.name_pattern
        ]
        is_explicit = files[probe.file]
        if matching_stations or (stations and not is_explicit):
            (matching_stations or stations)[0].record_skipped_file(probe.file, probe.error_message)
        else:
            standalone_files.append(probe.file)
    for file in standalone_files:
        stations.append(Station("stdin" if file.path == STDIN else get_stem(file), [[file]]))
    _deduplicate_names(stations)
    return stations


def _collect_files(paths: list[Path]) -> dict[InputFile, bool]:
    """Map each file to True if it is in `paths`, or False if found in a directory or archive."""
    files: dict[InputFile, bool] = {}
    for path in paths:
        if path != STDIN and path.is_dir():
            contained_files = [
                file
                for entry in sorted(path.rglob("*"))
                if not is_hidden(entry.relative_to(path).parts) and entry.is_file()
                for file in list_input_files(entry)
            ]
            if not contained_files:
                raise InputError(f"{path}: the directory has no files")
            files = dict.fromkeys(contained_files, False) | files
        elif path == STDIN or path.exists():
            contained_files = list_input_files(path)
            files |= dict.fromkeys(contained_files, len(contained_files) == 1)
        else:
            raise InputError(f"{path}: no such file or directory")
    return files


def _get_sort_key(probe: FileProbe) -> tuple[float | None, str]:
    """Order by start time, and then by name in natural order: part2 before part10."""
    padded_label = re.sub(r"\d+", lambda number: number[0].zfill(20), probe.file.label)
    return probe.start_s if probe.has_date else math.inf, padded_label


def _group_probes(probes: Iterable[FileProbe]) -> list[list[FileProbe]]:
    groups: list[list[FileProbe]] = []
    for probe in probes:
        scores = [probe.score_continuity(group[-1]) for group in groups]
        if any(scores):
            groups[scores.index(max(scores))].append(probe)
        else:
            groups.append([probe])
    return groups


def _split_into_segments(group: list[FileProbe]) -> list[list[InputFile]]:
    """Put contiguous logs into one segment, to share a decoder. Each RINEX file has its own."""
    segments = [[group[0].file]]
    for earlier, probe in pairwise(group):
        if probe.format != "rinex" and 0 <= probe.compute_gap_s(earlier) <= MAX_JOIN_GAP_S:
            segments[-1].append(probe.file)
        else:
            segments.append([probe.file])
    return segments


def _derive_name(group: list[FileProbe]) -> str:
    stems = [get_stem(probe.file) for probe in group]
    if len(group) == 1:
        return stems[0]
    equal_columns = takewhile(lambda column: len(set(column)) == 1, zip(*stems, strict=False))
    common_prefix = "".join(column[0] for column in equal_columns)
    return group[0].marker or re.sub(r"[-_. ][-_. \d]*$", "", common_prefix) or stems[0]


def _deduplicate_names(stations: list[Station]) -> None:
    """Prefix duplicate names with their directory, and number those that are still duplicates."""
    for use_number in (False, True):
        name_counts = Counter(station.name for station in stations)
        for number, station in enumerate(stations, 1):
            if name_counts[name := station.name] > 1:
                directory_name = station.paths[0].resolve().parent.name
                station.name = f"{name}-{number}" if use_number else f"{directory_name}-{name}"
