"""The labels file: `file,start_utc,end_utc,label`, with both ends inclusive."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from jamedge.core.errors import InputError
from jamedge_export.datasets.file_table import read_file_table
from jamedge_export.metrics import Mask

LABEL_KINDS = ("jammed", "jammer_on", "obstruction", "cable_off", "clean", "unknown")
_REQUIRED_COLUMNS = ("file", "start_utc", "end_utc", "label")
_COLUMN_ALIASES = {"start": "start_utc", "end": "end_utc", "path": "file"}


class Label(NamedTuple):
    start_s: float  # Unix time
    end_s: float
    kind: str  # one of `LABEL_KINDS`


def compute_label_mask(labels: list[Label], utc_s: NDArray[np.float64], *kinds: str) -> Mask:
    """Return for each time in `utc_s` whether it is within a label of one of `kinds`."""
    mask = np.zeros(len(utc_s), bool)
    for label in labels:
        if label.kind in kinds:
            mask |= (utc_s >= label.start_s) & (utc_s <= label.end_s)
    return mask


def read_labels(path: Path) -> dict[str, list[Label]]:
    """Return the labels in the CSV file at `path`, by the name in its `file` column.

    Raises:
        InputError: The file is invalid. The message names `path` and the row.
    """
    labels: dict[str, list[Label]] = {}
    try:
        table, file_names = read_file_table(path, "file", _REQUIRED_COLUMNS, _COLUMN_ALIASES)
        starts_s, ends_s = table.parse_times("start_utc"), table.parse_times("end_utc")
        records = zip(file_names, starts_s, ends_s, table.get_texts("label"), strict=True)
        for index, (file_name, start_s, end_s, text) in enumerate(records):
            kind = "_".join(text.lower().replace("-", " ").split())
            if kind not in LABEL_KINDS:
                message = f"label {text!r} is not one of {', '.join(LABEL_KINDS)}"
                raise table.create_error(index, message)
            if not (file_name and start_s <= end_s):
                message = "expected a file, a start_utc, and an end_utc no earlier than start_utc"
                raise table.create_error(index, message)
            labels.setdefault(file_name, []).append(Label(start_s, end_s, kind))
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    return labels


def pop_file_labels(labels: dict[str, list[Label]], path: Path) -> list[Label]:
    """Remove and return the labels whose file name is a suffix of `path`, ignoring case."""
    full_path = path.resolve().as_posix().casefold()
    names = [name for name in labels if f"/{full_path}".endswith(f"/{name.casefold()}")]
    return [label for name in names for label in labels.pop(name)]
