"""Reports with their local frame, projected positions and observations, each computed once."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

from jamedge.localizer.array_types import Floats, Mask
from jamedge.localizer.inputs.columns import ReportColumns
from jamedge.localizer.inputs.local_frame import LocalFrame
from jamedge.localizer.inputs.observations import Observations, merge_reports

_NON_DETECTION_MARGIN_S = 30.0  # non-detections this long before or after the jamming are used


@dataclass(frozen=True)
class ProjectedReports:
    columns: ReportColumns

    def __getitem__(self, rows: Mask) -> Self:
        return self if rows.all() else type(self)(self.columns[rows])

    @cached_property
    def frame(self) -> LocalFrame:
        return LocalFrame.from_columns(self.columns)

    @cached_property
    def xy_m(self) -> Floats:
        return self.frame.to_metres(self.columns.position)

    @cached_property
    def observations(self) -> Observations:
        return merge_reports(self.columns, self.xy_m)

    def restrict_to_jamming_interval(self) -> Self:
        """Drop the non-detections from times when the jammer may have been off."""
        time_s = self.columns.time_s
        detection_s = time_s[self.columns.detected]
        early = time_s < detection_s.min() - _NON_DETECTION_MARGIN_S
        late = time_s > detection_s.max() + _NON_DETECTION_MARGIN_S
        return self[~early & ~late]
