import json

import numpy as np
import pytest

from jamedge import Report
from jamedge.cli import main
from jamedge.localizer.inputs.local_frame import LocalFrame
from jamedge.report import packet
from tests.localizer.synthetic_reports import (
    concatenate_tables,
    create_report,
    create_table,
    format_csv,
    simulate_levels,
    simulate_reports,
)

JAMMER = 120, -80


@pytest.fixture
def run_locate(tmp_path, capsys):
    """Run `jamedge locate` on a file with `content`. Return the exit status, stdout and stderr."""

    def run_locate(content, *options):
        path = tmp_path / "reports.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return main(["locate", str(path), *map(str, options)]), *capsys.readouterr()

    return run_locate


@pytest.fixture
def clean_csv():
    reports = simulate_reports(40, JAMMER, np.random.default_rng(0), sigma_db=1)
    reports["rss_db"][reports["rss_db"] < -96] = -np.inf
    return format_csv({name: values.round(2) for name, values in reports.items()})


@pytest.fixture
def reports():
    rng = np.random.default_rng(0)
    xy = rng.uniform(-400, 400, (20, 2))
    positions = LocalFrame(geographic=True, origin=(16, 69)).from_metres(xy)
    rows = zip(positions, simulate_levels(xy, (0, 0), rng, 0.3, 70), strict=True)
    return [
        create_report(f"pi{i}", lat, lon, i0_n0_db - 138, i0_n0_db=i0_n0_db)
        for i, ((lon, lat), i0_n0_db) in enumerate(rows)
    ]


def test_by_option_prints_line_for_every_group(cli):
    solvable = simulate_reports(60, JAMMER, np.random.default_rng(0), sigma_db=0.5) | {
        "case": ["07"] * 60
    }
    degenerate = create_table(
        np.array([[5.0, 5], [1, 1], [np.nan, 0]]), [-70, -np.inf, -70], case=list("bac")
    )
    process = cli(
        "locate",
        "-",
        "--json",
        "--by",
        "case",
        stdin=format_csv(concatenate_tables(solvable, degenerate)).encode(),
    )
    lines = [json.loads(line) for line in process.stdout.splitlines()]
    assert process.returncode == 0
    assert [line["case"] for line in lines] == ["07", "b", "a", "c"]
    assert [line["status"] for line in lines] == ["ok", "one_place", "no_jammer", "no_reports"]
    assert (lines[0]["x_m"], lines[0]["y_m"]) == pytest.approx(JAMMER, abs=8)
    assert (lines[1]["x_m"], lines[2]["x_m"]) == (5, None)
    assert lines[0]["radius95_m"] < 20 < 900 < lines[1]["radius95_m"]
    assert "skipped 1 with no position or level, from row 64" in process.stderr


@pytest.mark.parametrize(
    "transform",
    [
        lambda text: "\ufeff" + text.replace("\n", "\r\n"),
        lambda text: "sep=;\n" + text.replace(",", ";").replace(".", ","),
        lambda text: text.replace(",", "\t").replace("-", "\u2212"),
        lambda text: "Survey of x_m and rss_db,,\n,,\n" + text.replace("\n", ",\n\n") + ",,\n",
        lambda text: text.replace("x_m,y_m,rss_db", '"X (m)", Y [m] ,RSS (dBm)'),
        lambda text: text.replace("-inf", "#NAME?"),
    ],
)
def test_spreadsheet_csv_gives_same_output_as_clean_csv(transform, run_locate, clean_csv):
    assert "-inf" in clean_csv
    assert run_locate(transform(clean_csv), "--json") == run_locate(clean_csv, "--json")


@pytest.mark.parametrize("time", ["23.09.2024 12:30:00", "9/23/2024 12:30 PM", "1727094600"])
def test_each_time_format_gives_same_start(time, run_locate):
    line = json.loads(run_locate(f"time,lat,lon,rss_db\n{time},60,10,-90\n", "--json")[1])
    assert line["start"] == "2024-09-23T12:30:00Z"


@pytest.mark.parametrize(
    ("true_text", "false_text"), [("1", "0"), ("1.0", "0.0"), ("TRUE", "False")]
)
def test_each_jammed_format_gives_same_detections(true_text, false_text, run_locate):
    content = f"x_m,y_m,rss_db,jammed\n0,0,-90,{true_text}\n500,0,-90,{false_text}\n"
    line = json.loads(run_locate(content, "--json")[1])
    assert (line["x_m"], line["witnesses"]) == (0, 1)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("", "empty"),
        ("lat,lon,rss_db\n1,2,3\n".encode("utf-16"), "not UTF-8"),
        ("Title\nlat,rss_db\n60,-90\n", "row 2: no column lon"),
        ("lat,lon,power\n60,10,-90\n", "row 1: no column rss_db"),
        ("lat,lon,rss_db\n60,10,-90\n\n95,10,-90\n", "row 4: lat is 95"),
        ("lat,lon,rss_db\n60,10,high\n", "row 2: rss_db is 'high'"),
        ("lat,lon,rss_db\n60,5,10,5,-90\n", "row 2: 5 values under 3"),
        ("lat,lon,rss_db,bound\n60,10,-90,maybe\n", "row 2: bound is 'maybe'"),
        ('x_m,y_m,rss_db\n"1,234",5,-90\n', "row 2: x_m is '1,234': decimals or thousands"),
        ("time,lat,lon,rss_db\n01/02/2024 10:00,60,10,-90\n", "day or month first"),
    ],
)
def test_invalid_file_gives_one_error_line_with_row(content, cause, run_locate):
    status, stdout, stderr = run_locate(content)
    assert (status, stdout, stderr.count("\n")) == (2, "", 1)
    assert cause in stderr


def test_invalid_option_gives_error_with_cause(run_locate, clean_csv):
    assert "no column site" in run_locate(clean_csv, "--by", "site")[2]
    assert "takes no --p0-db" in run_locate(clean_csv, "--p0-db", "10")[2]
    assert "must end in .png" in run_locate(clean_csv, "--plot", "map.doc")[2]


@pytest.mark.parametrize(
    "method", ["strongest", "centroid", "mle", "apbm", "apbm-blind", "pl-only", "nn-only"]
)
def test_each_method_locates_jammer(method, run_locate):
    content = format_csv(simulate_reports(3000, JAMMER, np.random.default_rng(0), sigma_db=0.5))
    line = json.loads(run_locate(content, "--json", "--method", method)[1])
    assert line["method"] == method
    assert (line["x_m"], line["y_m"]) == pytest.approx(JAMMER, abs=40)


def test_damaged_packet_file_gives_geojson_and_skipped_byte_count(run_locate, reports):
    packets = [packet.encode([report], i, b"key")[0] for i, report in enumerate(reports)]
    _, stdout, stderr = run_locate(b"".join(packets) + b"junk", "--geojson")
    point, region = json.loads(stdout)["features"]
    assert point["geometry"]["coordinates"] == pytest.approx([16, 69], abs=3e-4)
    assert point["properties"]["devices"] == 20
    (ring,) = region["geometry"]["coordinates"]
    (x, y), (next_x, next_y) = np.array(ring[:-1]).T, np.array(ring[1:]).T
    assert ring[0] == ring[-1]
    assert (x * next_y - next_x * y).sum() > 0  # anticlockwise, as RFC 7946 requires
    assert "skipped 4 damaged bytes" in stderr


def test_several_files_give_one_estimate_and_plot(run_locate, reports, tmp_path):
    def format_reports(part):
        return format_csv({name: [getattr(row, name) for row in part] for name in Report._fields})

    other, plot_path = tmp_path / "more.csv", tmp_path / "map.svg"
    other.write_text(format_reports(reports[8:]))
    _, stdout, _ = run_locate(format_reports(reports[:12]), other, "--plot", plot_path)
    assert stdout.startswith(("L1 jammer at lat 69.000", "L1 jammer at lat 68.999"))
    assert "devices: 20" in stdout
    assert "95% region" in plot_path.read_text()
