"""The page, in Chromium. Set JAMEDGE_SCREENSHOTS to a directory to save screenshots."""

import os
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest
from playwright.sync_api import expect

from jamedge.hub.storage import registry
from tests.browser import open_checked_page
from tests.hub.fleet import create_report, offset_position, serve_fleet

HTML_NAME = "</script><img src=x onerror=window.hacked=1>"

expect.set_options(timeout=30_000)


@pytest.fixture
def other_origin(tmp_path):
    """A web server at another origin, whose files are `tmp_path/site`."""
    (tmp_path / "site").mkdir()
    handler = partial(SimpleHTTPRequestHandler, directory=tmp_path / "site")
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()


def save_screenshot(page, name):
    if directory := os.environ.get("JAMEDGE_SCREENSHOTS"):
        page.screenshot(path=f"{directory}/{name}.png", full_page=True)


def test_page_updates_as_incident_develops(chromium, served_fleet):
    with open_checked_page(chromium, served_fleet.hub.public_url, color_scheme="dark") as page:
        card, headline = page.locator("#incident"), page.locator("#headline")
        expect(card).to_contain_text("Add your first device")
        expect(headline).to_have_text("No device is monitoring")
        save_screenshot(page, "empty")

        served_fleet.post_packets(
            served_fleet.simulate_jammer(
                served_fleet.now_s - 7200, origin=offset_position(30_000, 0), prefix="past"
            )
        )
        expect(card).to_contain_text("ended")
        served_fleet.post_packets(served_fleet.simulate_jammer(served_fleet.now_s - 40, 40, [0]))
        expect(card).to_contain_text("unconfirmed")
        expect(card).to_contain_text("Not located")
        save_screenshot(page, "unconfirmed")

        served_fleet.post_packets(
            served_fleet.simulate_jammer(served_fleet.now_s - 25, 25, range(1, 7))
        )
        expect(headline).to_have_text("Jamming: 1 incident")
        expect(card).to_contain_text("95% probability")
        expect(page.locator(".crosshair")).to_be_in_viewport()
        assert page.evaluate(
            "fleetMap.estimateLayer.getLayers().some((layer) => layer instanceof L.GeoJSON)"
        )

        marker_count_script = "fleetMap.reportLayer.getLayers().length"
        assert page.evaluate(marker_count_script) == 7
        page.locator("#lanes input").fill("100")  # when only the first device had reported
        assert page.evaluate(marker_count_script) == 1
        page.get_by_role("button", name="Show all").click()
        assert page.evaluate(marker_count_script) == 7

        page.locator("#rows").get_by_text("Incident 1").click()
        expect(card).to_contain_text("ended")
        page.get_by_role("tab", name="Activity").click()
        expect(page.locator("#rows")).to_contain_text("Incident 2 confirmed by 7 devices")
        page.get_by_role("tab", name="Devices").click()
        expect(page.locator("#rows li").filter(has_text="offline")).to_have_count(7)
        page.get_by_label("Find a device").fill("D3")
        expect(page.locator("#rows li")).to_have_count(1)
        registry.revoke_device(served_fleet.database, "d3")
        expect(page.locator("#rows li")).to_contain_text("revoked")

        page.context.set_offline(True)
        expect(headline).to_have_text("Hub not reachable")
        page.context.set_offline(False)
        expect(page.locator("#connection")).to_have_text("Live")


def test_html_in_device_name_stays_text_on_phone_and_in_standalone_page(
    chromium, served_fleet, tmp_path
):
    served_fleet.post_packets(
        served_fleet.simulate_jammer(served_fleet.now_s - 5)
        + served_fleet.create_packets(HTML_NAME, [create_report(served_fleet.now_s, i0_n0_db=45)])
    )
    phone = {"viewport": {"width": 360, "height": 740}, "is_mobile": True, "has_touch": True}

    def check_page(page):
        expect(page.locator("#incident")).to_contain_text("95% probability")
        page.evaluate("(name) => fleetMap.markers.get(name).openTooltip() && 0", HTML_NAME)
        expect(page.locator("#map")).to_contain_text(HTML_NAME)
        page.get_by_role("tab", name="Devices").tap()
        expect(page.locator("#rows")).to_contain_text(HTML_NAME)
        assert page.evaluate("[window.hacked, document.images.length]") == [None, 0]
        assert page.evaluate("document.documentElement.scrollWidth") == 360

    with open_checked_page(chromium, served_fleet.hub.public_url, **phone) as page:
        check_page(page)
        save_screenshot(page, "phone")
        with page.expect_download() as download:
            page.get_by_role("link", name="Save map").tap()
        download.value.save_as(tmp_path / "map.html")
    with open_checked_page(
        chromium, (tmp_path / "map.html").as_uri(), offline=True, **phone
    ) as page:
        check_page(page)


def test_page_loads_with_login_and_tiles(chromium, tmp_path, other_origin):
    (tmp_path / "site" / "tile.svg").write_text('<svg xmlns="http://www.w3.org/2000/svg"/>')
    tiles = {"tiles_url": other_origin + "/tile.svg?{z}/{x}/{y}", "tiles_credit": "<b>Mappers</b>"}
    with serve_fleet(tmp_path / "hub", public_url="https://hub.example", **tiles) as fleet:
        login = dict(
            zip(("username", "password"), fleet.hub.login_path.read_text().split(), strict=True)
        )
        with chromium.new_context(http_credentials=login) as context:
            page = context.new_page()
            page.goto(fleet.hub.listen_url)
            expect(page.locator("img.leaflet-tile-loaded").first).to_be_attached()
            expect(page.locator("#connection")).to_have_text("Live")
            expect(page.locator("#map")).to_contain_text("<b>Mappers</b>")


def test_cross_origin_page_cannot_read_upload_or_embed(chromium, served_fleet, other_origin):
    with chromium.new_context() as context:
        page = context.new_page()
        page.goto(other_origin)
        fetch_script = "([url, options]) => fetch(url, options).then(() => 'read', () => 'blocked')"
        for options in ({}, {"mode": "no-cors"}, {"method": "POST", "body": "x"}):
            assert (
                page.evaluate(fetch_script, [served_fleet.hub.public_url + "/v1/reports", options])
                == "blocked"
            )
        assert not any(served_fleet.get_counters()["refused"].values())
        page.set_content(f'<iframe src="{served_fleet.hub.public_url}"></iframe>')
        assert page.frames[1].locator("#map").count() == 0
