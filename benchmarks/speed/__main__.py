"""Print the tables of docs/speed.md. With --update, also write them and the plot to the docs."""

import argparse
import re
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path

from matplotlib.figure import Figure

from benchmarks import bridge, hub
from benchmarks.data import get_recordings_directory
from benchmarks.speed import device, live, network, processes, scaling
from benchmarks.speed.row import Row, format_table

PAGE_PATH = Path(__file__).parents[2] / "docs/speed.md"
PLOT_PATH = PAGE_PATH.parent / "img/speed.png"
PLOTTED_SECTIONS = "live", "files"


def measure_localizer() -> str:
    """Return the localizer's table, which has its own columns."""
    command = [sys.executable, "-m", "benchmarks.localizer", "--only", "speed"]
    return "\n".join(re.findall(r"(?m)^\|.*", subprocess.check_output(command, text=True)))


# For each choice of --only: the heading on the page, and the function that measures its table.
SECTIONS: dict[str, tuple[str, Callable[[], Iterable[Row] | str]]] = {
    "live": ("A live second", live.measure_live_second),
    "formats": ("Other formats", live.measure_other_formats),
    "network": ("The network", network.measure_network_variants),
    "files": ("Files and start-up", processes.measure_files_and_start_up),
    "memory": ("Memory", processes.measure_memory),
    "scaling": ("Ten times the input", scaling.measure_input_scaling),
    "device": ("The device", device.measure_device),
    "bridge": ("The bridge", bridge.measure_bridge),
    "hub": ("The hub", hub.measure_hub),
    "locate": ("The localizer", measure_localizer),
}


def update_page(heading: str, table: str) -> None:
    """Replace the table that directly follows `heading` with `table`."""
    pattern = re.compile(rf"(?m)(?<=^## {heading}\n\n)(\|.*\n)+")
    text, match_count = pattern.subn(lambda _: table + "\n", PAGE_PATH.read_text(encoding="utf-8"))
    if not match_count:
        raise SystemExit(f"{PAGE_PATH} has no table under the heading {heading!r}")
    PAGE_PATH.write_text(text, encoding="utf-8")


def plot_ratios(rows: list[Row], path: Path) -> None:
    """Draw a bar for each row with `is_plotted`: the peer's value divided by jamedge's."""
    ratios = {
        f"{row.label.replace('`', '')}\nagainst {row.peer_name}": row.peer_value / row.value
        for row in reversed(rows)
        if row.is_plotted and row.peer_value is not None
    }
    figure = Figure(figsize=(9, 1 + 0.42 * len(ratios)), layout="constrained")
    axes = figure.subplots()
    bars = axes.barh(list(ratios), list(ratios.values()), log=True)
    axes.bar_label(bars, fmt="%.1f", label_type="center", color="white")
    axes.set(xlabel="the peer's time or memory, divided by jamedge's", xlim=(1, None))
    axes.tick_params(labelsize=8)
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=SECTIONS,
        default=list(SECTIONS),
        help="the sections to measure (default: all)",
    )
    parser.add_argument(
        "--update",
        action="store_true",
        help="write the tables to docs/speed.md, and the plot if live and files are measured",
    )
    args = parser.parse_args()
    get_recordings_directory()  # fails before any measurement if the recordings are missing
    rows_by_section: dict[str, list[Row]] = {}
    for name in args.only:
        (heading, measure_section), start_s = SECTIONS[name], time.monotonic()
        if isinstance(result := measure_section(), str):
            table = result
        else:
            rows_by_section[name] = list(result)
            table = format_table(rows_by_section[name])
        print(f"## {heading}\n\n{table}\n", flush=True)
        print(f"({name} took {time.monotonic() - start_s:.0f} s)\n", file=sys.stderr)
        if args.update:
            update_page(heading, table)
    if args.update and rows_by_section.keys() >= set(PLOTTED_SECTIONS):
        plot_ratios([row for name in PLOTTED_SECTIONS for row in rows_by_section[name]], PLOT_PATH)


if __name__ == "__main__":
    main()
