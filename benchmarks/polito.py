"""The PoliTo staircase: a u-blox receiver cabled to a jammer whose power rises in 5 dB steps."""

from pathlib import Path
from statistics import median, mode

from jamedge import Agc, Epoch, Monitor, Report, Signal
from jamedge.core.csv_reader import read_csv

_JAMMER_OFF_SETTING = -85
_SATELLITE_COUNT = 8  # the file has only the mean C/N0, which is assigned to this many satellites
_NUMBER_COLUMNS = ("rssi", "cn0", "agc")


def measure_staircase_rss(jammed_directory: Path, with_agc: bool) -> dict[int, tuple[float, str]]:
    """Return the median `rss_db` and the most frequent `bound` for each rising jammer setting."""
    with (jammed_directory / "polito/wired-staircase.csv").open("rb") as stream:
        table = read_csv(stream, ("timestamp", *_NUMBER_COLUMNS), aliases={})
    columns = [table.parse_times("timestamp"), *map(table.parse_numbers, _NUMBER_COLUMNS)]
    records = zip(*(column.tolist() for column in columns), strict=True)
    monitor, setting = Monitor(), _JAMMER_OFF_SETTING
    reports_by_setting: dict[int, list[Report]] = {}
    for unix_s, rssi, cn0_dbhz, gain_db in records:
        if rssi < setting:
            break
        setting = int(rssi)
        signals = [Signal(f"G{index + 1}", "L1", cn0_dbhz) for index in range(_SATELLITE_COUNT)]
        agc = [Agc("L1", gain_db=gain_db)] if with_agc else []
        for verdict in monitor.push(Epoch(unix_s, signals, agc=agc)):
            reports_by_setting.setdefault(setting, []).extend(verdict.reports)
    del reports_by_setting[_JAMMER_OFF_SETTING]
    return {
        setting: (
            median(report.rss_db for report in reports),
            mode(report.bound for report in reports),
        )
        for setting, reports in reports_by_setting.items()
    }
