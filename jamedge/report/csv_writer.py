"""Reports as rows of a CSV file. docs/reports.md explains the columns."""

import re

from jamedge.core.report import Report
from jamedge.core.timestamps import format_time

COLUMNS = (
    "time",
    "device",
    "band",
    "lat",
    "lon",
    "pos_sigma_m",
    "rss_db",
    "sigma_db",
    "bound",
    "i0_n0_db",
    "jammed",
    "onset",
)
# Spreadsheets in many European locales split at semicolons, so a cell may also begin after one.
_FORMULA_START = re.compile(r"(?:^|(?<=[;\t\r\n]))(?=[\s\"]*[=+@-])")


def escape_formula(cell: str) -> str:
    """Escape user-supplied text, so that a spreadsheet does not evaluate it as a formula."""
    return _FORMULA_START.sub("'", cell)


def format_row(report: Report) -> list[str]:
    """Return the cells for `COLUMNS`. An unknown value is an empty cell."""
    return [
        format_time(report.time) or "",
        escape_formula(report.device),
        report.band,
        _format_number(report.lat, 6),
        _format_number(report.lon, 6),
        _format_number(report.pos_sigma_m, 1),
        _format_number(report.rss_db, 2),
        _format_number(report.sigma_db, 1),
        report.bound,
        _format_number(report.i0_n0_db, 2),
        str(int(report.jammed)),
        str(int(report.onset)),
    ]


def _format_number(value: float | None, decimals: int) -> str:
    return "" if value is None else f"{value:.{decimals}f}"
