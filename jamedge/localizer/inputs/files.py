"""Reading of reports from CSV and packet files. The format is detected from the content."""

import io
import sys
from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from jamedge.core.csv_reader import CsvTable, factorize, normalize_column_name, read_csv
from jamedge.core.errors import InputError
from jamedge.core.report import Report
from jamedge.localizer.inputs.columns import ReportColumns, concatenate_columns
from jamedge.localizer.inputs.conversion import (
    VALID_RANGES,
    InvalidValueError,
    convert_to_columns,
    select_position_columns,
)
from jamedge.report.packet_file import is_packet_file, read_reports

_COLUMN_ALIASES = {
    **dict.fromkeys(["latitude", "lat_deg", "latitude_deg"], "lat"),
    **dict.fromkeys(["longitude", "lng", "long", "lon_deg", "longitude_deg"], "lon"),
    **dict.fromkeys(["rss", "rssi", "rss_dbw", "rss_dbm", "rssi_dbm"], "rss_db"),
    **dict.fromkeys(["receiver", "device_id"], "device"),
    "x": "x_m",
    "y": "y_m",
    "timestamp": "time",
}
_JAMMED_VALUES = {
    **dict.fromkeys(["1", "1.0", "1,0", "true", "yes", ""], 1),
    **dict.fromkeys(["0", "0.0", "0,0", "false", "no"], 0),
}
_OPTIONAL_COLUMN_PARSERS: dict[str, Callable[[CsvTable, str], Any]] = {
    "time": CsvTable.parse_times,
    "bound": lambda table, name: [text.lower() for text in table.get_texts(name)],
    "band": lambda table, name: [text.capitalize() for text in table.get_texts(name)],
    "jammed": lambda table, name: table.parse_column(
        name, lambda text: _JAMMED_VALUES[text.lower()], "1 or 0"
    ),
    "sigma_db": lambda table, name: table.parse_numbers(name, max_magnitude=100),
    **dict.fromkeys(["pos_sigma_m", "revision"], CsvTable.parse_numbers),
    **dict.fromkeys(["device", "boot_id", "sequence"], CsvTable.get_texts),
}


class _ParsedFile(NamedTuple):
    columns: ReportColumns
    group_values: list[str]  # for each input row, including skipped ones
    warning: str | None


def read_groups(
    paths: Sequence[str],
    group_column: str | None,
    on_warning: Callable[[str], object] = lambda _: None,
) -> dict[str, ReportColumns]:
    """Return the reports for each value of `group_column`, in order of first appearance.

    Without `group_column`, all reports are under the key "". The path "-" is standard input.
    `on_warning` receives a message for each file in which rows or bytes were skipped.
    """
    parts: dict[str, list[ReportColumns]] = defaultdict(list)
    for path in paths:
        data = sys.stdin.buffer.read() if path == "-" else Path(path).read_bytes()
        try:
            parse_file = _parse_packets if is_packet_file(data) else _parse_csv
            columns, group_values, warning = parse_file(data, group_column)
        except InputError as error:
            raise InputError(f"{path}: {error}") from error
        if warning:
            on_warning(f"{path}: {warning}")
        if not group_column:
            parts[""].append(columns)
            continue
        names, codes = factorize(group_values)
        groups = columns.split_by_group(codes[columns.index], len(names))
        for name, part in zip(names, groups, strict=True):
            parts[name].append(part)
    return {name: concatenate_columns(group_parts) for name, group_parts in parts.items()}


def _parse_packets(data: bytes, group_column: str | None) -> _ParsedFile:
    group_field = normalize_column_name(group_column or "", _COLUMN_ALIASES)
    if group_column and group_field not in Report._fields:
        raise InputError(f"no column {group_column}; packets have {', '.join(Report._fields)}")
    reports, skipped_bytes = read_reports(data)
    group_values = [str(getattr(report, group_field)) for report in reports] if group_column else []
    warning = f"skipped {skipped_bytes} damaged bytes" if skipped_bytes else None
    return _ParsedFile(convert_to_columns(reports), group_values, warning)


def _parse_csv(data: bytes, group_column: str | None) -> _ParsedFile:
    table = read_csv(io.BytesIO(data), VALID_RANGES, _COLUMN_ALIASES)
    required = *select_position_columns(table.column_names, f"row {table.header_row}: "), "rss_db"
    group_field = normalize_column_name(group_column or "", _COLUMN_ALIASES)
    group_values = table.get_texts(group_field) if group_column else []
    values: dict[str, Any] = {
        name: table.parse_numbers(name, VALID_RANGES[name][1]) for name in required
    }
    values |= {
        name: parse(table, name)
        for name, parse in _OPTIONAL_COLUMN_PARSERS.items()
        if name in table.column_names
    }
    try:
        columns = convert_to_columns(values)
    except InvalidValueError as error:
        raise table.create_error(error.index, error.reason) from None
    skipped = np.flatnonzero(np.isnan([values[name] for name in required]).any(axis=0))
    warning = None
    if len(skipped):
        first_row = table.row_numbers[int(skipped[0])]
        warning = f"skipped {len(skipped)} with no position or level, from row {first_row}"
    return _ParsedFile(columns, group_values, warning)
