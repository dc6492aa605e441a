import re

import pytest

from tests.conftest import ROOT
from tests.hub.fleet import serve_fleet


@pytest.mark.parametrize(
    ("path", "query", "expected_count"),
    [
        ("reports", {}, 37),
        ("reports", {"limit": 3}, 3),
        ("reports", {"flagged": True}, 1),
        ("reports", {"device": "' OR 1=1 --"}, 0),
        ("reports", {"since": "2001-01-01", "until": "2099-01-01T00:00:00+02:00"}, 36),
        ("incidents", {"since": "2099-01-01"}, 0),
        ("incidents", {"until": "2099-01-01"}, 1),
        ("events", {"after": 1}, 2),
    ],
)
def test_query_filter_returns_expected_count(populated_client, path, query, expected_count):
    assert len(populated_client.get(f"/v1/{path}", params=query).json()) == expected_count


@pytest.mark.parametrize(
    ("path", "expected_status"),
    [
        ("/v1/incidents/99", 404),
        (f"/v1/incidents/{10**30}", 422),
        ("/v1/incidents?limit=0", 422),
        ("/v1/reports?since=yesterday", 422),
        ("/v1/reports?device=%00", 422),
        ("/v1/devices?changed_since=nan", 422),
        ("/page/..%2Fapi.py", 404),
    ],
)
def test_invalid_request_returns_client_error(populated_client, path, expected_status):
    assert populated_client.get(path).status_code == expected_status


def test_every_route_is_documented(populated_client):
    documentation = (ROOT / "docs" / "hub-api.md").read_text()
    paths = populated_client.get("/v1/openapi.json").json()["paths"]
    assert len(paths) > 10
    assert [path for path in paths if re.sub("{.*}", "ID", path) + "`" not in documentation] == []


@pytest.mark.parametrize(
    "path", ["status", "devices", "incidents", "incidents/{number}", "reports", "events"]
)
def test_openapi_schema_describes_response_keys(populated_client, path):
    document = populated_client.get("/v1/openapi.json").json()
    response = document["paths"][f"/v1/{path}"]["get"]["responses"]["200"]
    schema = response["content"]["application/json"]["schema"]
    content = populated_client.get(f"/v1/{path.format(number=1)}").json()
    if isinstance(content, list):
        schema, content = schema["items"], content[0]
    model = document["components"]["schemas"][schema["$ref"].rpartition("/")[2]]
    assert set(model["required"]) <= content.keys() <= model["properties"].keys()


def test_tiles_credit_with_undecodable_byte_does_not_break_status(tmp_path):
    tiles = {"tiles_url": "http://127.0.0.1/{z}", "tiles_credit": "\udca9 Mappers"}
    with serve_fleet(tmp_path, **tiles) as fleet:
        assert fleet.client.get("/v1/status").json()["tiles"]["credit"] == "? Mappers"
