import csv
import io

import pytest

from jamedge.cli import main
from jamedge.report import packet
from jamedge.report.packet_file import read_reports
from tests.report.samples import KEY
from tests.sources.receivers import ANTENNA_POSITION, simulate_recording

HEADER = "time,device,band,lat,lon,pos_sigma_m,rss_db,sigma_db,bound,i0_n0_db,jammed,onset\n"


@pytest.fixture
def north_path(tmp_path):
    (tmp_path / "north.ubx").write_bytes(b"".join(simulate_recording(40, 30, 30)))
    return tmp_path / "north.ubx"


@pytest.fixture
def run_report(capsys):
    def run_command(*arguments, expected_status=0):
        assert main(["report", *map(str, arguments)]) == expected_status
        return capsys.readouterr()

    return run_command


def parse_rows(text):
    assert text.startswith(HEADER)
    columns, *records = csv.reader(io.StringIO(text))
    return [dict(zip(columns, record, strict=True)) for record in records]


def test_csv_has_one_row_with_power_per_jammed_second(run_report, north_path, cli):
    text = run_report(north_path).out
    jammed_rows = [row for row in parse_rows(text) if row["jammed"] == "1"]
    assert 28 <= len(jammed_rows) == len({row["time"] for row in jammed_rows}) <= 32
    assert [row["onset"] for row in jammed_rows[:2]] == ["1", "0"]
    assert float(jammed_rows[15]["i0_n0_db"]) == pytest.approx(20, abs=2)
    assert {(row["device"], float(row["lat"])) for row in parse_rows(text)} == {
        ("north", ANTENNA_POSITION.lat)
    }
    assert cli("report", "-", "--device", "north", stdin=north_path.read_bytes()).stdout == text


def test_packets_match_csv_in_under_20_bytes_per_report(run_report, data, tmp_path):
    recording_path = data / "jammed/jammertest/samsung-driveby.nmea"
    run_report(recording_path, "--out", tmp_path / "a.csv")
    assert run_report(recording_path, "--out", tmp_path / "a.packets").out == ""
    rows = parse_rows((tmp_path / "a.csv").read_text())
    packets = (tmp_path / "a.packets").read_bytes()
    assert len(packets) < 20 * len(rows)
    assert [row["time"] for row in rows] == sorted(row["time"] for row in rows)
    for row, report in zip(rows, read_reports(packets)[0], strict=True):
        expected_fields = row["device"], row["band"], row["bound"]
        assert (report.device, report.band, report.bound) == expected_fields
        assert report.rss_db == pytest.approx(float(row["rss_db"]), abs=0.14)


def test_multiple_stations_share_one_csv_header_or_packet_file(cli, north_path, tmp_path):
    south_path = tmp_path / "=south.nmea"
    south_path.write_bytes(b"".join(simulate_recording(40, 30, 30, format="nmea")))
    rows = parse_rows(cli("report", north_path, south_path).stdout)
    assert {row["device"] for row in rows} == {"north", "'=south"}
    assert cli("report", north_path, south_path, "--out", tmp_path / "both").returncode == 0
    reports, skipped_bytes = read_reports((tmp_path / "both").read_bytes())
    assert ({report.device for report in reports}, skipped_bytes) == ({"north", "=south"}, 0)


@pytest.mark.parametrize(
    ("name", "expected_cell"),
    [("north-1", "north-1"), (" @x", "' @x"), ("-1+1", "'-1+1"), ('a;=B1,"', "a;'=B1,\"")],
)
def test_device_name_like_spreadsheet_formula_is_escaped(
    run_report, north_path, name, expected_cell
):
    rows = parse_rows(run_report(north_path, f"--device={name}").out)
    assert {row["device"] for row in rows} == {expected_cell}


def test_position_option_overrides_receiver_fix(run_report, north_path):
    rows = parse_rows(run_report(north_path, "--position", "-33.9", "151.2").out)
    assert {(row["lat"], row["lon"]) for row in rows} == {("-33.900000", "151.200000")}


def test_config_option_signs_packets_and_coarsens_positions(run_report, north_path, tmp_path):
    (tmp_path / "d.toml").write_text(f'[hub]\ndevice_id = 17\nkey = "{KEY.hex()}"\n')
    run_report(north_path, "--config", tmp_path / "d.toml", "--out", tmp_path / "out")
    (signed_packet,) = packet.split_packets((tmp_path / "out").read_bytes())[0]
    assert (packet.read_sender(signed_packet), packet.is_authentic(signed_packet, KEY)) == (
        17,
        True,
    )
    assert packet.decode(signed_packet).reports[0].pos_sigma_m > 400


def test_bad_input_prints_one_line_and_leaves_output_file_unchanged(
    run_report, north_path, tmp_path
):
    (tmp_path / "empty").touch()
    original_content = north_path.read_bytes()
    for arguments, cause in [
        ([tmp_path / "empty"], "empty"),
        ([tmp_path / "empty", "--out", north_path], "empty"),
        ([north_path, "--out", north_path], "one of the inputs"),
        ([north_path, "--out", tmp_path / "absent/x"], "no such directory"),
        ([north_path, "--position", "95", "0"], "--position"),
    ]:
        output, error = run_report(*arguments, expected_status=2)
        assert (output, error.count("\n")) == ("", 1)
        assert cause in error
    assert north_path.read_bytes() == original_content
