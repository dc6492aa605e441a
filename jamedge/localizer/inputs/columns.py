"""Reports as columns, the representation that the localizer works on."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from jamedge.core.errors import InputError
from jamedge.localizer.array_types import Floats, Ints, Mask

# Codes for `Report.bound`. An upper bound is a non-detection, and a lower bound is saturation.
UPPER, EXACT, LOWER = -1, 0, 1


@dataclass(frozen=True)
class ReportColumns:
    """Reports that have a position and a level."""

    geographic: bool
    has_jammed_column: bool  # so a detector has classified each detection as jamming
    position: Floats  # (n, 2): lon and lat in degrees, or x and y in metres
    rss_db: Floats
    bound: Ints
    sigma_db: Floats  # 0 if missing
    pos_sigma_m: Floats  # 0 if missing
    device: Ints  # a hash of the name, or -1 if missing
    band: NDArray[np.str_]
    time_s: Floats  # Unix seconds, or NaN if missing
    index: Ints  # of each row in the input

    def __len__(self) -> int:
        return len(self.rss_db)

    def __getitem__(self, rows: Mask | Ints) -> Self:
        if rows.dtype == bool and rows.all():
            return self
        indices = np.flatnonzero(rows) if rows.dtype == bool else rows
        arrays = self.get_arrays()
        return replace(self, **{name: values.take(indices, 0) for name, values in arrays.items()})

    def split_by_group(self, group: Ints, min_group_count: int = 0) -> Iterator[Self]:
        """Yield the rows of each `group` number from 0, including empty groups."""
        ends = np.cumsum(np.bincount(group, minlength=min_group_count))
        return (self[rows] for rows in np.split(np.argsort(group, kind="stable"), ends)[:-1])

    def get_arrays(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if isinstance(value, np.ndarray)}

    @property
    def detected(self) -> Mask:
        detected: Mask = self.bound != UPPER
        return detected


def concatenate_columns(parts: list[ReportColumns]) -> ReportColumns:
    if len({part.geographic for part in parts}) > 1:
        raise InputError("some reports are in degrees and some in metres")
    arrays = parts[0].get_arrays()
    for name in arrays:
        arrays[name] = np.concatenate([getattr(part, name) for part in parts])
    arrays["index"] = np.arange(len(arrays["index"]))
    return replace(parts[0], **arrays)
