"""Helpers for the commands that accept either a station's files or a live address."""

import sys

from jamedge.monitor.monitor import Monitor
from jamedge.scan import get_source_name
from jamedge.sources.stations import Station


def is_streamed(source: Station | str) -> bool:
    """Return whether `source` is a live address or a pipe, whose output must not be buffered."""
    return isinstance(source, str) or source.size_bytes == 0


def print_input_warnings(source: Station | str, monitor: Monitor | None = None) -> None:
    """Print the skipped files and the number of corrupt bytes to standard error."""
    if isinstance(source, str):
        warnings, skipped_bytes = [], monitor.skipped_bytes if monitor else 0
    else:
        warnings, skipped_bytes = source.warnings, source.skipped_bytes
    if skipped_bytes:
        warnings = [*warnings, f"{get_source_name(source)}: skipped {skipped_bytes} corrupt bytes"]
    for warning in warnings:
        print(f"jamedge: {warning}", file=sys.stderr)
