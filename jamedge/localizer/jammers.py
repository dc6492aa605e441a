"""`find_jammers`: every jammer in a set of reports, separated by band, position and time."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime

import numpy as np

from jamedge.core.timestamps import format_time
from jamedge.localizer.array_types import Ints
from jamedge.localizer.estimate import Estimate
from jamedge.localizer.geojson import JsonObject, JsonValue, create_feature
from jamedge.localizer.inputs.columns import ReportColumns
from jamedge.localizer.inputs.conversion import ReportInput, convert_to_columns
from jamedge.localizer.inputs.projected_reports import ProjectedReports
from jamedge.localizer.separation.splitter import split_by_peak, split_by_region, split_by_time
from jamedge.localizer.separation.tracking import track_moving_jammers
from jamedge.localizer.solve import locate_stationary_jammer


@dataclass(frozen=True)
class Jammer:
    """One jammer, in one band and one episode of jamming."""

    estimate: Estimate
    """The position. For a moving jammer, this is the last estimate of `track`."""
    band: str = ""
    """The frequency group, such as "L1". Empty if the reports have no band."""
    start: datetime | None = None
    """The UTC time of the first detection, or None if no detection has a time."""
    end: datetime | None = None
    """The UTC time of the last detection, or None if no detection has a time."""
    track: tuple[tuple[datetime, Estimate], ...] = ()
    """For a moving jammer, pairs of UTC time and estimate in time order. Otherwise empty."""
    report_indices: Ints = field(
        default_factory=lambda: np.empty(0, int), compare=False, repr=False
    )
    """The indices of the input reports that are detections of this jammer."""

    def as_dict(self) -> JsonObject:
        """Return the jammer's fields in `jamedge locate --json`."""
        fields = self.estimate.as_dict() | self._get_episode_fields()
        if self.track:
            fields["track"] = [
                {"time": format_time(time), **estimate.get_position_fields()}
                for time, estimate in self.track
            ]
        return fields

    def as_geojson_features(self, **properties: JsonValue) -> list[JsonObject]:
        """Return the GeoJSON features of `estimate`, and a line for `track` if present.

        The line has the property `kind` "track", and the time of each vertex in `times`.

        Args:
            **properties: Added to each feature, after `band`, `start` and `end`.
        """
        properties = self._get_episode_fields() | properties
        features = self.estimate.as_geojson_features(**properties)
        if self.track:
            properties |= {"kind": "track", "times": [format_time(time) for time, _ in self.track]}
            points = [estimate.point for _, estimate in self.track]
            features.append(create_feature("LineString", points, properties))
        return features

    def _get_episode_fields(self) -> JsonObject:
        fields: JsonObject = {"band": self.band} if self.band else {}
        if self.start and self.end:
            fields |= {"start": format_time(self.start), "end": format_time(self.end)}
        return fields


def find_jammers(reports: ReportInput) -> list[Jammer]:
    """Locate every jammer in `reports`, and track those that move. `jamedge locate` runs this.

    Reports are split by band, by gaps of 30 to 60 km, by 10 minutes without a detection, and then
    by the peaks of the received power. A jammer on three bands is listed three times.

    Args:
        reports: `Report` objects, a data frame, or a mapping from column name to values, as for
            `locate`.

    Returns:
        The jammers, ordered by their episode's number of detections, highest first. Within an
        episode, moving jammers come first, then stationary ones from the strongest. The list is
        empty if there is no detection.

    Raises:
        InputError: A required column is missing, columns differ in length, or a value is invalid.
    """
    columns = convert_to_columns(reports)
    episodes = [
        episode
        for band in np.unique(columns.band[columns.detected])
        for region in split_by_region(ProjectedReports(columns=columns[columns.band == band]))
        for episode in split_by_time(region)
    ]
    episodes.sort(key=lambda episode: -episode.columns.detected.sum())
    return [jammer for episode in episodes for jammer in _find_in_episode(episode)]


def _find_in_episode(episode: ProjectedReports) -> Iterator[Jammer]:
    moving_jammers, remaining = track_moving_jammers(episode)
    for jammer in moving_jammers:
        track = tuple(
            (datetime.fromtimestamp(fix.time_s, UTC), fix.estimate) for fix in jammer.fixes
        )
        yield _create_jammer(jammer.columns, jammer.fixes[-1].estimate, track)
    for reports in split_by_peak(remaining) if remaining.columns.detected.any() else ():
        yield _create_jammer(reports.columns, locate_stationary_jammer(reports))


def _create_jammer(
    columns: ReportColumns, estimate: Estimate, track: tuple[tuple[datetime, Estimate], ...] = ()
) -> Jammer:
    detections = columns[columns.detected]
    times_s = detections.time_s[~np.isnan(detections.time_s)]
    start, end = (
        datetime.fromtimestamp(float(reduce(times_s)), UTC) if len(times_s) else None
        for reduce in (np.min, np.max)
    )
    return Jammer(estimate, str(detections.band[0]), start, end, track, detections.index)
