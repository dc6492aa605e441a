import stat

from jamedge.hub.storage import registry
from tests.hub.fleet import create_report, serve_fleet


def list_read_paths(fleet, **options):
    paths = fleet.client.get("/v1/openapi.json", **options).json()["paths"]
    read_paths = [path.replace("{number}", "1") for path in paths if "get" in paths[path]]
    read_paths += ["/v1/openapi.json", "/page/app.js"]
    return [path for path in read_paths if path != "/healthz"]


def test_cross_origin_rebound_and_proxied_requests_cannot_read_loopback_hub(tmp_path):
    with serve_fleet(tmp_path) as fleet:
        for path in list_read_paths(fleet):
            for headers in [
                {"Host": "rebound.example"},
                {"Host": "127.0.0.1.rebound.example"},
                {"Host": "[::1"},
                {"X-Forwarded-For": "192.0.2.1"},
                {"Sec-Fetch-Site": "cross-site"},
                {"Sec-Fetch-Site": "same-site"},
                {"Origin": "http://other.example"},
            ]:
                assert fleet.client.get(path, headers=headers).status_code == 403, (path, headers)
        assert fleet.client.post("/v1/reports", headers={"Origin": "null"}).status_code == 403
        linked_response = fleet.client.get(
            "/", headers={"Sec-Fetch-Site": "cross-site", "Host": "localhost:1"}
        )
        assert linked_response.status_code == 200
        assert "frame-ancestors 'none'" in linked_response.headers["content-security-policy"]


def test_hub_off_loopback_requires_login_to_read_but_not_to_upload(tmp_path, off_loopback):
    with serve_fleet(tmp_path) as fleet:
        name, password = login = tuple(fleet.hub.login_path.read_text().split())
        assert stat.S_IMODE(fleet.hub.login_path.stat().st_mode) == 0o600
        for path in ["/", *list_read_paths(fleet, auth=login)]:
            assert fleet.client.get(path).status_code == 401, path

        def get_status_code(**options):
            return fleet.client.get("/v1/status", **options).status_code

        assert get_status_code(auth=login) == 200
        assert get_status_code(headers={"Authorization": f"Bearer {password}"}) == 200
        assert get_status_code(auth=(name, "wrong")) == 401
        assert get_status_code(auth=("other", password)) == 401
        assert get_status_code(headers={"Authorization": "Basic ???"}) == 401
        packets = fleet.create_packets("north", [create_report(fleet.now_s)])
        assert fleet.post_packets(packets).status_code == 200
        registry.remove_user(fleet.database, name)
        assert get_status_code(auth=login) == get_status_code() == 403


def test_hub_behind_proxy_requires_login(tmp_path):
    with serve_fleet(tmp_path, public_url="https://hub.example") as fleet:
        assert fleet.client.get("/v1/status").status_code == 401
        assert fleet.get_enrolment("north").url == "https://hub.example"
