"""The encoded size of reports, and the calibration of their position errors.

python -m benchmarks.device
"""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

import jamedge
from benchmarks.data import get_recordings_directory
from jamedge.core.epoch import Position
from jamedge.core.report import PowerEstimate, Report
from jamedge.monitor.position_tracker import compute_local_distance_m
from jamedge.monitor.report_builder import ReportBuilder
from jamedge.report import packet
from jamedge.report.record import latest
from jamedge.sources.stations import group_stations

DRIVE = "jammed/jammertest/samsung-driveby.nmea"
TRACKS = (DRIVE, "clean/google-f9k-drive", "clean/semu-cartrip", "clean/rob-boat/tomales.nmea.gz")


def print_report_sizes(data_directory: Path) -> None:
    for name in DRIVE, "jammed/ultrahack/static.obs":
        verdicts = jamedge.detect(data_directory / name)
        reports = [report for verdict in verdicts for report in verdict.reports]
        mean_bytes = sum(map(len, packet.encode(reports, 17, bytes(16)))) / len(reports)
        print(f"{name}: {mean_bytes:.1f} bytes a report in a batch")


def read_fixes(path: Path) -> dict[int, Position]:
    """Return the fixes of a recording, by seconds since the first."""
    epochs = (epoch for block in group_stations([str(path)])[0].read_blocks() for epoch in block)
    fixes = {round(epoch.time): epoch.position for epoch in epochs if epoch.time and epoch.position}
    first_s = min(fixes)
    return {second - first_s: fix for second, fix in fixes.items()}


def simulate_outages(fixes: dict[int, Position], outage_s: int) -> Iterator[tuple[int, Report]]:
    """Alternate 60 s of fixes with `outage_s` of jamming and no fix.

    Yield each report of an outage, and each revision of one, with the second that it describes.
    """
    builder = ReportBuilder()
    powers = [PowerEstimate(band="L1", i0_n0_db=20, sigma_db=1, bound="exact", jammed=True)]
    seconds_by_sequence: dict[int, int] = {}
    for second in range(max(fixes) + 1):
        is_outage = second % (60 + outage_s) >= 60
        fix = None if is_outage else fixes.get(second)
        for report in builder.build_reports(None, second, fix, is_outage, powers.copy):
            if is_outage or report.sequence in seconds_by_sequence:
                yield seconds_by_sequence.setdefault(report.sequence, second), report


def print_position_errors(data_directory: Path) -> None:
    print("fix lost for | report | median error | within 1 sigma | within 2 sigma")
    tracks = [read_fixes(data_directory / name) for name in TRACKS]
    for outage_s in 10, 30, 120:
        errors_and_sigmas: dict[str, list[tuple[float, float]]] = {"first": [], "final": []}
        for fixes in tracks:
            all_reports, true_positions = [], {}
            for second, report in simulate_outages(fixes, outage_s):
                if second in fixes:
                    all_reports.append(report)
                    true_positions[report.sequence] = fixes[second]
            unrevised = [report for report in all_reports if not report.revision]
            for kind, reports in ("first", unrevised), ("final", latest(all_reports)):
                for report in reports:
                    if report.lat and report.lon and report.pos_sigma_m:
                        error_m = compute_local_distance_m(
                            Position(report.lat, report.lon), true_positions[report.sequence]
                        )
                        errors_and_sigmas[kind].append((error_m, report.pos_sigma_m))
        for kind, pairs in errors_and_sigmas.items():
            errors_m, sigmas_m = np.array(pairs).T
            coverages = (f"{np.mean(errors_m <= factor * sigmas_m):.0%}" for factor in (1, 2))
            print(f"{outage_s} s", kind, f"{np.median(errors_m):.0f} m", *coverages, sep=" | ")


def main() -> None:
    data_directory = get_recordings_directory()
    print_report_sizes(data_directory)
    print_position_errors(data_directory)


if __name__ == "__main__":
    main()
