"""Every real recording is decoded, or rejected with the cause that applies to it."""

import gzip
import re

import numpy as np
import pytest

from jamedge.core.csv_reader import read_csv
from jamedge.core.epoch import SYSTEM_SHIFT, SYSTEMS
from jamedge.core.errors import InputError
from jamedge.sources.stations import group_stations

REJECTED_FILES_BY_CAUSE = {
    "no S .signal strength. observable": """14601736.18o KOSG0010.95D KOSG0010.95O aopr0010.17d
        aopr0010.17o 07590920.05o KMS300DNK_R_20221591000_01H_30S_MO.crx""",
    "no Raw rows": "all_sensors.txt",
    "Cn0DbHz of 0": "huawei_zero_cn0.txt",
    "GSV messages list no tracked signal": "gofree-merrimac.log pygpsdata-nmeastartup.log",
    "none of RXM-RAWX": "pygpsdata-MON.log pygpsdata-SEC.log",
    "MSM1 to MSM3": "pygpsdata-RTCMMSM3.log",
    "no MeasEpoch block": "pygpsdata_mixed.log pygpsdata_x5_status.log pygpsdata_x5status.log",
    "MeasEpoch messages list no tracked signal": "all_blocks_0000.sbf",
}
REJECTION_CAUSES = {
    name: cause for cause, names in REJECTED_FILES_BY_CAUSE.items() for name in names.split()
}

# STATS.csv counts these C/N0 fields, which are not signals of an epoch. Each is a pattern's group.
UNTRACKED_CN0_PATTERNS = {
    # GLONASS satellites that have no slot number yet
    "MTV.Local1.ublox-F9K.20200206-181434.nmea.gz": (
        rb"\$GLGSV,\d+,\d+,\d+(?:,\d+,\d*,\d*,\d*)*,,,,(\d+),\d\*"
    ),
    # Raw rows with a Cn0DbHz of 0
    "gnss_log_raw_data_2.txt.gz": rb"(?m)^Raw(?:,[^,]*){15},(0\.0),",
}
# These have incomplete GSV groups. The decoder completes them, and STATS.csv does not.
FILES_WITH_INCOMPLETE_GROUPS = {"bundg_zeus_9.log.gz", "com-1289.log.gz"}
ROUNDING_TOLERANCE = 0.05 + 1e-9  # STATS.csv has one decimal


def read_epochs(path):
    (station,) = group_stations([path])
    return [epoch for block in station.read_blocks() for epoch in block]


def test_every_format_sample_is_decoded_or_rejected_with_cause(data):
    paths = sorted((data / "formats").glob("*/*"))
    assert {path.name for path in paths} > set(REJECTION_CAUSES)
    for path in paths:
        if cause := REJECTION_CAUSES.get(path.name):
            with pytest.raises(InputError, match=f"{path.name}: no C/N0: .*{cause}"):
                read_epochs(path)
        else:
            assert any(epoch.signals for epoch in read_epochs(path)), path.name


def select_counted_cn0(path):
    """Return the C/N0 array of each epoch that STATS.csv counts.

    It counts the epochs that have signal data and a timestamp, with or without a date. Of RTCM it
    counts only the GPS messages.
    """
    observations = [
        epoch.signals
        for epoch in read_epochs(path)
        if epoch.signals is not None and (epoch.time is not None or epoch.clock_s is not None)
    ]
    if not path.suffix.startswith(".rtcm"):
        return [signals.cn0_dbhz for signals in observations]
    gps_cn0 = (
        signals.cn0_dbhz[signals.keys >> SYSTEM_SHIFT & 7 == SYSTEMS.index("G")]
        for signals in observations
    )
    return [cn0_dbhz for cn0_dbhz in gps_cn0 if len(cn0_dbhz)]


def test_every_clean_recording_matches_reference_statistics_to_rounding(data):
    directory = data / "clean"
    table = read_csv((directory / "STATS.csv").open("rb"), ["path", "epochs"], {})
    paths = [directory / name for name in table.get_texts("path")]
    recordings = [path for path in directory.glob("*/*") if path.suffix != ".csv"]  # not labels
    assert recordings
    assert sorted(paths) == sorted(recordings)
    columns = map(table.parse_numbers, ("epochs", "empty_epochs", "mean_cn0", "signals_per_epoch"))
    for path, epoch_count, empty_count, mean_cn0, mean_count in zip(paths, *columns, strict=True):
        if path.parent.name == "toulouse-labelled":  # MATLAB files, which are not an input format
            continue
        cn0_by_epoch = select_counted_cn0(path)
        assert len(cn0_by_epoch) == epoch_count, path.name
        assert sum(not len(cn0_dbhz) for cn0_dbhz in cn0_by_epoch) == empty_count, path.name
        untracked = []
        if pattern := UNTRACKED_CN0_PATTERNS.get(path.name):
            untracked = list(map(float, re.findall(pattern, gzip.decompress(path.read_bytes()))))
        cn0_dbhz = np.concatenate([*cn0_by_epoch, untracked])
        assert cn0_dbhz.mean() == pytest.approx(mean_cn0, abs=ROUNDING_TOLERANCE), path.name
        if path.name not in FILES_WITH_INCOMPLETE_GROUPS:
            expected_count = pytest.approx(mean_count, abs=ROUNDING_TOLERANCE)
            assert len(cn0_dbhz) / epoch_count == expected_count, path.name


def test_hatanaka_file_gives_same_epochs_as_uncompressed_file(data):
    pairs = [("sample.crx.Z", "hatanaka/sample.rnx"), ("sample.crx.gz", "hatanaka/sample.rnx")]
    for name in ("AJAC3550.21D", "DUTH0630.22D", "VLNS0010.22D", "delf0010.21d", "wsra0010.21d"):
        pairs.append((name, "rinex/" + name[:-1] + {"D": "O", "d": "o"}[name[-1]]))
    for compressed, uncompressed in pairs:
        expected = read_epochs(data / "formats" / uncompressed)
        assert read_epochs(data / "formats/hatanaka" / compressed) == expected, compressed


def test_signal_count_is_steady_when_half_of_the_bytes_are_lost(data):
    epochs = read_epochs(data / "jammed/jammertest/ublox-tunnel.ubx.xz")
    counts = np.array([len(epoch.signals) for epoch in epochs if epoch.signals is not None])
    assert len(counts) > 2300
    assert (counts[1:-1] >= 0.75 * np.minimum(counts[:-2], counts[2:])).all()
    assert counts[20:].min() < 25 < 60 < np.median(counts)  # the tunnel's signal loss remains


def test_beidou_time_in_rtcm_does_not_split_epochs_at_week_rollover(data):
    # One caster sends GPS time for BeiDou, and the other a negative time of week.
    for name in ("rtklib/GMSD7_20121014.rtcm3", "rtcm-stations/week-rollover-STR17.rtcm3"):
        assert set(np.diff([epoch.clock_s for epoch in read_epochs(data / "clean" / name)])) == {1}


def test_cold_start_has_no_date_until_date_is_valid(data):
    epochs = read_epochs(data / "formats/nmea/gpsd_gp-320fw-2019-04-07-coldboot.log")
    assert {epoch.time for epoch in epochs} == {None, 1554595425.03}
    epochs = read_epochs(data / "formats/nmea/head_sim33_coldstart.txt")
    assert epochs[0].time is None
    assert min(epoch.time for epoch in epochs if epoch.time) > 1.49e9


def test_duty_cycling_gives_unknown_phase(data):
    epochs = read_epochs(data / "formats/gnsslogger/pseudoranges_log_2016_06_30_21_26_07.txt")
    assert {row.phase_locked for epoch in epochs for row in epoch.signals} == {None}


def test_header_position_is_used_for_station_but_not_for_phone(data):
    assert read_epochs(data / "formats/rinex/head_GEOP092I.24o")[0].position is None
    position = read_epochs(data / "formats/rinex/delf0010.21o")[0].position
    expected = pytest.approx((51.98612, 4.38758, 30), abs=1e-4)
    assert (position.lat, position.lon, position.sigma_m) == expected
