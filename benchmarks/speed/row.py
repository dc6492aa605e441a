"""The rows of the benchmark tables, and their Markdown form."""

from collections.abc import Iterable
from typing import NamedTuple

_COLUMNS = ["measurement", "jamedge", "compared with", "ratio"]


class Row(NamedTuple):
    """One measurement, optionally with a comparable one from the same run."""

    label: str
    value: float
    peer_name: str = ""
    peer_value: float | None = None  # None for a figure without a comparison
    unit: str = ""
    is_plotted: bool = False


def format_table(rows: Iterable[Row]) -> str:
    """Return `rows` as a Markdown table."""
    lines = [_COLUMNS, ["---"] * len(_COLUMNS), *map(_format_cells, rows)]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def _format_cells(row: Row) -> list[str]:
    cells = [row.label, f"{_format_number(row.value)} {row.unit}"]
    if row.peer_value is None:
        return [*cells, "", ""]
    comparison = f"{row.peer_name}: {_format_number(row.peer_value)} {row.unit}"
    return [*cells, comparison, _format_ratio(row.value / row.peer_value)]


def _format_number(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}"


def _format_ratio(ratio: float) -> str:
    return f"1/{_format_number(1 / ratio)}" if 0 < ratio <= 0.5 else _format_number(ratio)
