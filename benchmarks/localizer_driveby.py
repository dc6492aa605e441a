"""`jamedge report` piped into `jamedge locate`, for a phone that passes a jammer four times.

Run `python -m benchmarks.localizer_driveby [PICTURE]`. No ground truth is published, so the metric
is the agreement of the passes along the road.
"""

import csv
import io
import json
import subprocess
import sys
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from benchmarks.data import get_recordings_directory
from jamedge.core.csv_reader import read_csv
from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.geometry import fit_principal_axis
from jamedge.localizer.inputs.local_frame import LocalFrame, compute_distances

RECORDING = "jammed/jammertest/samsung-driveby.nmea"
# The jammer started at the first time. The others are between the fades that the data set labels.
PASS_BOUNDARIES = [
    f"2024-09-10T12:{time}Z" for time in ("30:28", "33:40", "37:24", "40:55", "58:52")
]


class Passes(NamedTuple):
    reports: list[dict[str, str]]
    results: list[dict[str, Any]]  # the JSON line of `jamedge locate` for each pass with an alarm
    frame: LocalFrame
    road_direction: Floats  # a unit vector, near the jammer

    def project_to_metres(self, rows: list[dict[str, Any]]) -> Floats:
        return self.frame.to_metres(np.array([[row["lon"], row["lat"]] for row in rows], float))

    @property
    def along_m(self) -> Floats:
        along_m: Floats = self.project_to_metres(self.results) @ self.road_direction
        return along_m


def _run_jamedge(*argv: str, stdin: str = "") -> str:
    command = [sys.executable, "-m", "jamedge", *argv]
    return subprocess.run(
        command, input=stdin, stdout=subprocess.PIPE, text=True, check=True
    ).stdout


def _generate_reports(recording: Path) -> list[dict[str, str]]:
    output = _run_jamedge("report", str(recording))
    table = read_csv(io.BytesIO(output.encode()), ("time", "lat", "lon"), {})
    rows = zip(*map(table.get_texts, table.column_names), strict=True)
    return [dict(zip(table.column_names, row, strict=True)) for row in rows]


def locate_passes(data_directory: Path) -> Passes:
    reports = [
        report | {"pass": str(np.searchsorted(PASS_BOUNDARIES, report["time"]))}
        for report in _generate_reports(data_directory / RECORDING)
        if report["lat"] and PASS_BOUNDARIES[0] < report["time"] <= PASS_BOUNDARIES[-1]
    ]
    table = io.StringIO()
    writer = csv.DictWriter(table, list(reports[0]))
    writer.writeheader()
    writer.writerows(reports)
    output = _run_jamedge("locate", "-", "--by", "pass", "--json", stdin=table.getvalue())
    results = [json.loads(line) for line in output.splitlines()]
    # A pass with no alarm has no position.
    results = [result for result in results if result["lat"] is not None]
    lon, lat = (float(np.median([result[name] for result in results])) for name in ("lon", "lat"))
    passes = Passes(reports, results, LocalFrame(geographic=True, origin=(lon, lat)), np.zeros(2))
    road_m = passes.project_to_metres(reports)
    east, north = fit_principal_axis(road_m[compute_distances(road_m, np.zeros(2)) < 500]).normal
    return passes._replace(road_direction=np.array([north, -east]))


def plot_passes(passes: Passes, path: str) -> None:
    from matplotlib.figure import Figure

    figure = Figure((11, 4.6), layout="constrained")
    map_axes, level_axes = figure.subplots(1, 2)
    for i, (result, (x, y)) in enumerate(
        zip(passes.results, passes.project_to_metres(passes.results), strict=True)
    ):
        pass_reports = [
            report
            for report in passes.reports
            if (report["pass"], report["band"]) == (result["pass"], result["band"])
        ]
        road_m = passes.project_to_metres(pass_reports)
        rss_db = np.array([float(report["rss_db"]) for report in pass_reports])
        map_axes.plot(*road_m.T, ".", c=f"C{i}", ms=2)
        map_axes.plot(x, y, "*", c=f"C{i}", ms=13, mec="k", label=f"pass {result['pass']}")
        ring = np.exp(2j * np.pi * np.linspace(0, 1, 80)) * result["radius95_m"]
        map_axes.plot(x + ring.real, y + ring.imag, c=f"C{i}", lw=0.8)
        level_axes.plot(road_m @ passes.road_direction, rss_db, ".", c=f"C{i}", ms=4)
        level_axes.axvline(passes.along_m[i], c=f"C{i}")
    map_axes.set(xlabel="east (m)", ylabel="north (m)", title="Reports, estimates and 95% radii")
    map_axes.set_aspect("equal", "datalim")
    map_axes.legend()
    level_axes.set(xlabel="along the road (m)", ylabel="rss_db", title="Levels, and the estimates")
    figure.savefig(path, dpi=90)


def main() -> None:
    passes = locate_passes(get_recordings_directory())
    for result, along_m in zip(passes.results, passes.along_m, strict=True):
        print(f"{along_m:+5.0f} m along the road:", json.dumps(result))
    print(f"{len(passes.results)} of 4 passes raised an alarm")
    print(f"the estimates agree along the road to {np.ptp(passes.along_m):.0f} m")
    if len(sys.argv) > 1:
        plot_passes(passes, sys.argv[1])


if __name__ == "__main__":
    main()
