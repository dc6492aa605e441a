import csv
import io
import json

from jamedge.hub.storage.grid import compute_distance_m
from tests.hub.fleet import FORMULA_NAME, JAMMER, compute_error_m


def parse_csv(response):
    return list(csv.DictReader(io.StringIO(response.text)))


def test_geojson_has_longitude_first_and_closed_region(populated_client):
    features = populated_client.get("/v1/incidents/1.geojson").json()["features"]
    geometries = {feature["properties"]["kind"]: feature["geometry"] for feature in features}
    assert compute_distance_m(geometries["estimate"]["coordinates"][::-1], JAMMER) < 150
    (ring,) = geometries["region"]["coordinates"]
    assert ring[0] == ring[-1]
    assert geometries["report"]["type"] == "Point"
    assert populated_client.get("/v1/incidents.geojson").json()["features"] == features[:2]
    assert len(populated_client.get("/v1/devices.geojson").json()["features"]) == 8


def test_csv_escapes_formula_but_not_negative_number(populated_client):
    rows = parse_csv(populated_client.get("/v1/reports.csv", params={"device": FORMULA_NAME}))
    assert [(row["device"], row["flag"]) for row in rows] == [
        ("'" + FORMULA_NAME, flag) for flag in ("", "time")
    ]
    assert float(rows[0]["rss_db"]) < -130


def test_incident_csv_gives_same_position_in_locate_command(populated_client, cli, tmp_path):
    (tmp_path / "reports.csv").write_bytes(populated_client.get("/v1/incidents/1.csv").content)
    estimate = json.loads(cli("locate", tmp_path / "reports.csv", "--json").stdout)
    (row,) = parse_csv(populated_client.get("/v1/incidents.csv"))
    assert compute_error_m(estimate, (float(row["lat"]), float(row["lon"]))) < 20
