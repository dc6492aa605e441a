"""Validation of `Report` objects, mappings and data frames, and their conversion to columns."""

from collections.abc import Callable, Collection, Iterable, Mapping
from hashlib import blake2b
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from jamedge.core.csv_reader import factorize, parse_iso_or_unix
from jamedge.core.errors import InputError
from jamedge.core.report import Report
from jamedge.core.timestamps import TIME_FORMAT_HINT
from jamedge.localizer.array_types import Floats, Ints, Mask
from jamedge.localizer.inputs.columns import EXACT, LOWER, UPPER, ReportColumns

# Projected coordinates on Earth stay under 1e8 m.
VALID_RANGES = {
    "lat": (-90.0, 90.0),
    "lon": (-180.0, 360.0),
    "x_m": (-1e9, 1e9),
    "y_m": (-1e9, 1e9),
    "rss_db": (-1e3, 1e3),
    "time": (-6e10, 2.5e11),  # the years 70 to 9892
    "sigma_db": (0.0, np.inf),
    "pos_sigma_m": (0.0, np.inf),
}
_BOUND_CODES = {"upper": UPPER, "exact": EXACT, "lower": LOWER, "": EXACT}
_MISSING_VALUE_TEXTS = {"None", "nan", "<NA>", "NaT"}


class DataFrame(Protocol):
    """A table of named columns, such as a pandas data frame."""

    @property
    def columns(self) -> Iterable[object]: ...

    def __getitem__(self, name: str, /) -> Collection[object]: ...


ReportInput = Iterable[Report] | Mapping[str, Collection[object]] | DataFrame | ReportColumns


class InvalidValueError(InputError):
    """The report at `index` has a value that cannot be parsed or is out of range."""

    def __init__(self, index: int, reason: str) -> None:
        super().__init__(f"report {index + 1}: {reason}")
        self.index, self.reason = index, reason


def convert_to_columns(reports: ReportInput) -> ReportColumns:
    """Validate `reports`, and drop those that are superseded or have no position or level."""
    if isinstance(reports, ReportColumns):
        return reports
    if isinstance(reports, Mapping) or hasattr(reports, "columns"):
        return _convert_table(reports)
    rows = list(reports)
    if not all(isinstance(row, Report) for row in rows):
        raise InputError("reports must be jamedge.Report objects, or columns by name")
    return _convert_table({name: [getattr(row, name) for row in rows] for name in Report._fields})


def select_position_columns(names: Iterable[str], error_prefix: str = "") -> tuple[str, str]:
    """Return the names of the position columns, east first. Metres take precedence."""
    present = set(names)
    pairs = ("x_m", "y_m"), ("lon", "lat")
    pair = max(pairs, key=lambda pair: len(present.intersection(pair)))
    missing = [name for name in (*pair, "rss_db") if name not in present]
    if missing:
        raise InputError(
            f"{error_prefix}no column {missing[0]}; reports need rss_db, and lat,lon or x_m,y_m"
        )
    return pair


def _convert_table(table: Any) -> ReportColumns:
    east, north = select_position_columns(table)
    row_count = len(table["rss_db"])
    for name in (east, north, *Report._fields):
        if name in table and len(table[name]) != row_count:
            raise InputError(
                f"column {name} has {len(table[name])} values, and rss_db has {row_count}"
            )

    def convert_sigmas(name: str, max_sigma: float) -> Floats:
        if name not in table:
            return np.zeros(row_count)
        return np.nan_to_num(_convert_numbers(name, table[name]).clip(0, max_sigma))

    def convert_texts(
        name: str, parse: Callable[[str], Any], dtype: type, expected: str = ""
    ) -> NDArray[Any]:
        if name not in table:
            return np.full(row_count, parse(""), dtype)
        return _parse_values(name, table[name], parse, dtype, expected)

    rss_db = _convert_numbers("rss_db", table["rss_db"])
    bound = convert_texts("bound", _BOUND_CODES.__getitem__, np.int8, "exact, upper or lower")
    if "jammed" in table:
        bound[np.asarray(table["jammed"], float) == 0] = UPPER
    bound[rss_db == -np.inf] = UPPER
    columns = ReportColumns(
        geographic=east == "lon",
        has_jammed_column="jammed" in table,
        position=np.column_stack([_convert_numbers(name, table[name]) for name in (east, north)]),
        rss_db=rss_db,
        bound=bound,
        sigma_db=convert_sigmas("sigma_db", 100),
        pos_sigma_m=convert_sigmas("pos_sigma_m", 1e5),
        device=convert_texts("device", _hash_name, np.int64),
        band=convert_texts("band", str, str),
        time_s=_convert_times(table["time"]) if "time" in table else np.full(row_count, np.nan),
        index=np.arange(row_count),
    )
    usable = ~np.isnan(columns.position[:, 0] + columns.position[:, 1] + rss_db)
    if "revision" in table and "sequence" in table:
        usable &= _find_latest_revisions(table, columns.device)
    return columns[usable]


def _convert_numbers(name: str, values: Any) -> Floats:
    try:
        numbers: Floats = np.asarray(values, float)
    except (TypeError, ValueError) as error:
        raise InputError(f"column {name}: {error}") from error
    low, high = VALID_RANGES[name]
    out_of_range = (numbers < low) | (numbers > high)
    if name == "rss_db":
        out_of_range &= numbers != -np.inf
    if out_of_range.any():
        index = int(out_of_range.argmax())
        raise InvalidValueError(index, f"{name} is {numbers[index]:g}, outside {low:g} to {high:g}")
    return numbers


def _parse_values(
    name: str, values: Iterable[Any], parse: Callable[[str], Any], dtype: type, expected: str = ""
) -> NDArray[Any]:
    """Apply `parse` once to each distinct value's text. None, NaN, NA and NaT are empty text."""
    (distinct, codes), results = factorize(values), []
    for code, value in enumerate(distinct):
        is_missing = not isinstance(value, str) and str(value) in _MISSING_VALUE_TEXTS
        text = "" if is_missing else str(value)
        try:
            results.append(parse(text))
        except (KeyError, ValueError):
            reason = f"{name} is {text[:40]!r}, not {expected}"
            raise InvalidValueError(int(np.argmax(codes == code)), reason) from None
    return np.array(results, dtype)[codes]


def _hash_name(name: str) -> int:
    """Return a code for `name` that is the same in every file, or -1 if `name` is empty."""
    return int.from_bytes(blake2b(ascii(name).encode(), digest_size=7).digest()) if name else -1


def _convert_times(times: Any) -> Floats:
    if (first := np.asarray(times[:1])).dtype.kind == "M":
        times = (np.asarray(times) - np.datetime64(0, "s")) / np.timedelta64(1, "s")
    elif first.dtype.kind in "OU":
        times = _parse_values("time", times, parse_iso_or_unix, float, TIME_FORMAT_HINT)
    return _convert_numbers("time", times)


def _find_latest_revisions(table: Any, device: Ints) -> Mask:
    """Return a mask of the rows that no later revision supersedes."""
    revision = np.asarray(table["revision"], float)
    latest = np.ones(len(device), bool)
    if (revision > 0).any():
        names = (name for name in ("boot_id", "sequence", "band") if name in table)
        keys = [device, *(_parse_values(name, table[name], _hash_name, np.int64) for name in names)]
        order = np.lexsort([revision, *keys])
        same_report = np.all([np.diff(key[order]) == 0 for key in keys], axis=0)
        latest[order[:-1][same_report & (revision[order[1:]] > 0)]] = False
    return latest
