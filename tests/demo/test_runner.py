import re

from playwright.sync_api import expect

from jamedge.simulate.fleet import JAMMER_ON_SECONDS, Airfield
from tests.browser import launch_chromium, open_checked_page


def test_default_demo_locates_jammer_and_writes_standalone_map(cli, tmp_path):
    result = cli("demo", cwd=tmp_path)
    assert (result.returncode, result.stderr) == (0, "")
    alarms = re.findall(r"(\w+) +jammed +(\d+) to +(\d+) s", result.stdout)
    assert {input_format for input_format, *_ in alarms} == {"ubx", "nmea", "rinex", "gnsslogger"}
    for _, start_s, end_s in alarms:
        assert JAMMER_ON_SECONDS.start <= int(start_s) < int(end_s) <= JAMMER_ON_SECONDS.stop + 10
    jammer = Airfield().jammer_position
    assert f"{jammer.lat:.5f}, {jammer.lon:.5f}" in result.stdout
    error_m = re.search(r"error +(\d+) m", result.stdout)[1]
    assert int(error_m) < 120  # the receivers are about 500 m apart

    output_directory = tmp_path / "out" / "demo"
    assert sorted(path.name for path in output_directory.iterdir()) == ["map.html", "receiver.png"]
    assert (output_directory / "receiver.png").read_bytes().startswith(b"\x89PNG")
    with (
        launch_chromium() as browser,
        open_checked_page(browser, (output_directory / "map.html").as_uri(), offline=True) as page,
    ):
        expect(page.locator("#incident")).to_contain_text(
            "from the simulated truth", timeout=30_000
        )
        expect(page.locator(".truth")).to_be_in_viewport()
