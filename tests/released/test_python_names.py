"""The Python names that the docs of 9cb1f6f show, and those that PythonLink.java calls."""

import inspect
import math
import pkgutil
import socket
from contextlib import closing

import numpy as np
import pytest

import jamedge
from jamedge.localizer import Estimate, Jammer, find_jammers
from jamedge.localizer.pathloss import cramer_rao_m2
from jamedge.report.enrolment import Enrolment
from jamedge.report.lorawan import Uplinks
from jamedge.report.outbox import Outbox, Pace
from jamedge.report.record import latest
from jamedge.sources.live import open_live
from tests.released import inputs, support, wire

# The leading parameters of each callable, in order. Any further parameter must be optional.
PARAMETERS = {
    "jamedge:detect": "source",
    "jamedge:locate": "reports",
    "jamedge:Epoch": "time signals",
    "jamedge:Signal": "sv band cn0_dbhz",
    "jamedge:Position": "lat lon",
    "jamedge:Agc": "band",
    "jamedge:Monitor": "",
    "jamedge:Monitor.feed": "self data",
    "jamedge:Monitor.push": "self epoch",
    "jamedge:Monitor.push_block": "self epochs",
    "jamedge:Monitor.tick": "self elapsed_s",
    "jamedge:Monitor.close": "self",
    "jamedge:Monitor.set_host_position": "self position",
    "jamedge:Monitor.save_baseline": "self",
    "jamedge:Monitor.reset_baseline": "self",
    "jamedge:Monitor.evidence": "self",
    "jamedge.scan:follow": "chunks monitor",
    "jamedge.sources.live:open_live": "source",
    "jamedge.formats.dataset:from_xarray": "dataset",
    "jamedge.device.baseline:BaselineFile": "path",
    "jamedge.device.baseline:BaselineFile.open_monitor": "self",
    "jamedge.device.baseline:BaselineFile.save": "self monitor",
    "jamedge.report.record:latest": "reports",
    "jamedge.report.enrolment:Enrolment": "url device_id key name ca allow_plaintext",
    "jamedge.report.enrolment:Enrolment.from_toml": "text",
    "jamedge.report.outbox:Pace": "",
    "jamedge.report.outbox:Outbox": "folder enrolment max_bytes pace",
    "jamedge.report.outbox:Outbox.add": "self reports",
    "jamedge.report.outbox:Outbox.set_state": "self state evidence",
    "jamedge.report.outbox:Outbox.close": "self timeout_s",
    "jamedge.report.spool:Spool": "folder",
    "jamedge.report.spool:Spool.add": "self reports",
    "jamedge.report.spool:Spool.peek": "self limit",
    "jamedge.report.spool:Spool.remove": "self reports",
    "jamedge.report.upload:Uploader": "spool enrolment",
    "jamedge.report.upload:Uploader.send": "self",
    # The docs of 9cb1f6f call the second parameter `device_id`; its code accepts only `device`.
    "jamedge.report.packet:encode": "reports device key",
    "jamedge.report.ack:read_ack": "ack packets key",
    "jamedge.report.lorawan:Uplinks": "enrolment bytes_per_hour health",
    "jamedge.report.lorawan:Uplinks.add": "self reports",
    "jamedge.report.lorawan:Uplinks.next_packet": "self now_s",
    "jamedge.bridge.messages:encode": "message",
    "jamedge.bridge.messages:decode_verdict": "payload",
    "jamedge.bridge.embed:Embedded": "folder enrolment",
    "jamedge.bridge.embed:Embedded.feed": "self frames",
    "jamedge.bridge.embed:Embedded.close": "self",
    "jamedge.localizer:find_jammers": "reports",
    "jamedge.localizer.pathloss:cramer_rao_m2": "points_m jammer_m sigma_db",
}
DEFAULTS = {
    "jamedge:Monitor": {
        "private": False,
        "position": None,
        "device": "",
        "preload": True,
        "baseline": None,
        "receiver": None,
        "model": None,
        "backend": "auto",
    },
    "jamedge.report.outbox:Outbox": {"enrolment": None, "max_bytes": 32_000_000, "pace": Pace()},
    "jamedge.report.outbox:Outbox.set_state": {"evidence": None},
    "jamedge.report.outbox:Outbox.close": {"timeout_s": 5},
    "jamedge.report.outbox:Pace": {
        "batch_s": 1,
        "heartbeat_s": 60,
        "timeout_s": 20,
        "max_backoff_s": 120,
    },
}


@pytest.mark.parametrize("name", PARAMETERS)
def test_documented_callable_accepts_its_released_parameters(name):
    expected = PARAMETERS[name].split()
    signature = inspect.signature(pkgutil.resolve_name(name))
    assert list(signature.bind(*expected).arguments) == expected
    signature.bind(**dict.fromkeys(expected))  # raises TypeError for a positional-only parameter


@pytest.mark.parametrize("name", DEFAULTS)
def test_documented_parameter_keeps_its_default(name):
    parameters = inspect.signature(pkgutil.resolve_name(name)).parameters
    assert {key: parameters[key].default for key in DEFAULTS[name]} == DEFAULTS[name]


def test_package_exports_every_released_name():
    expected = {"Agc", "Epoch", "Event", "InputError", "Monitor", "Position", "Report", "Signal"}
    expected |= {"Verdict", "detect", "locate"}
    assert expected <= {name for name in jamedge.__all__ if callable(getattr(jamedge, name))}


def test_unrecognized_input_raises_one_line_input_error(tmp_path):
    (tmp_path / "notes.txt").write_text("not a recording\n")
    with pytest.raises(jamedge.InputError, match=r"\A[^\n]+\Z"):
        list(jamedge.detect(tmp_path / "notes.txt"))


def test_alarm_verdict_has_every_documented_field():
    verdicts = jamedge.Monitor(device="roof").push_block(inputs.generate_epochs())
    start, end = [verdict for verdict in verdicts if verdict.event]
    assert isinstance(start, jamedge.Verdict)
    assert isinstance(start.event, jamedge.Event)
    assert start.time == inputs.to_datetime(inputs.START_S + start.elapsed_s)
    assert (start.state, start.bands) == ("jammed", ("L1",))
    assert (start.event.kind, end.event.kind) == ("start", "end")
    assert 0.5 < start.p_jam <= 1
    assert start.drop_db == pytest.approx(15, abs=2)
    assert "L1" in start.reason
    assert "L1" in start.event.reason
    (report,) = [report for report in start.reports if report.band == "L1"]
    assert isinstance(report, jamedge.Report)
    assert (report.time, report.device, report.revision) == (start.time, "roof", 0)
    assert (report.lat, report.lon) == (60.1699, 24.9384)
    assert (report.jammed, report.onset, report.bound) == (True, True, "exact")
    assert report.pos_sigma_m == pytest.approx(2.5, abs=0.2)
    assert report.i0_n0_db == pytest.approx(15, abs=2)
    assert report.rss_db == pytest.approx(report.i0_n0_db - 137.94, abs=0.01)
    assert 0 < report.sigma_db < 5


def test_monitor_with_phase_and_agc_lists_all_evidence():
    monitor = jamedge.Monitor()
    monitor.push_block(inputs.generate_epochs(range(15)))
    assert monitor.evidence() == {"cn0", "phase", "agc", "jam_flag"}


def test_latest_keeps_highest_revision_of_each_report():
    original, revised = inputs.create_report(), inputs.create_report(revision=1)
    other = inputs.create_report(sequence=1)
    assert latest([original, other, revised, original]) == [revised, other]


def test_open_live_yields_bytes_of_tcp_source():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.settimeout(support.TIMEOUT_S)
        with closing(open_live(f"tcp://127.0.0.1:{listener.getsockname()[1]}")) as chunks:
            assert next(chunks) == b""
            with listener.accept()[0] as connection:
                connection.sendall(b"$")
                assert support.wait_until(lambda: next(chunks), "chunk") == b"$"


def test_outbox_without_enrolment_only_spools(tmp_path):
    with Outbox(tmp_path) as outbox:
        outbox.add(inputs.generate_varied_reports())
        assert (len(outbox.spool), outbox.spool.dropped) == (9, 0)
        assert (outbox.stored, outbox.failures, outbox.problem) == (0, 0, "")


def test_outbox_with_enrolment_uploads_reports_and_state(tmp_path, hub, load_enrolment_text):
    reports = inputs.generate_varied_reports()
    enrolment = Enrolment.from_toml(load_enrolment_text("outbox"))
    with Outbox(tmp_path, enrolment, pace=Pace(batch_s=0.1, heartbeat_s=0.5)) as outbox:
        outbox.set_state("jammed", evidence=["cn0", "phase"])
        outbox.add(reports)
        support.wait_until(lambda: hub.get_device("outbox")["evidence"], "heartbeat with evidence")
    assert (outbox.stored, outbox.failures, outbox.problem) == (9, 0, "")
    assert hub.get_reports("outbox") == support.serialize_reports(reports)
    device = hub.get_device("outbox")
    assert (device["health"], device["evidence"]) == ("jammed", ["cn0", "phase"])


def test_uplinks_returns_onset_as_one_signed_packet():
    key, onset = bytes(range(16)), inputs.create_report(onset=True)
    uplinks = Uplinks(Enrolment("", 17, key), 500, lambda: pytest.fail("heartbeat before onset"))
    uplinks.add([inputs.create_report(sequence=1), onset])
    decoded = wire.decode_reports(uplinks.next_packet(0.0), key)
    assert decoded == [support.serialize_report(onset) | {"device": 17}]


def test_jammer_and_estimate_have_every_documented_field():
    (jammer,) = find_jammers(inputs.generate_fleet_reports())
    estimate = jammer.estimate
    assert isinstance(jammer, Jammer)
    assert isinstance(estimate, Estimate)
    assert (jammer.band, jammer.track) == ("L1", ())
    assert jammer.start == inputs.to_datetime(inputs.START_S)
    assert jammer.end == inputs.to_datetime(inputs.START_S + 2)
    assert (estimate.status, estimate.message, estimate.mirrors) == ("ok", "located", ())
    assert (estimate.witnesses, estimate.devices) == (16, 16)
    assert (estimate.x_m, estimate.y_m) == (None, None)
    assert estimate.lat == pytest.approx(inputs.JAMMER_LAT, abs=5e-4)
    assert estimate.lon == pytest.approx(inputs.JAMMER_LON, abs=1e-3)
    assert 0 < estimate.radius95_m < 500
    assert len(estimate.region) > 3
    assert estimate.region[0] == estimate.region[-1]
    assert estimate.method


def test_locate_with_metric_columns_returns_metric_estimate():
    x_m, y_m = np.mgrid[-200:201:100, -200:201:100].reshape(2, -1)
    rss_db = -20 * np.log10(np.hypot(x_m - 40, y_m + 30))
    estimate = jamedge.locate({"x_m": x_m, "y_m": y_m, "rss_db": rss_db})
    assert (estimate.x_m, estimate.y_m) == pytest.approx((40, -30), abs=20)
    assert (estimate.lat, estimate.lon) == (None, None)


@pytest.mark.parametrize("dimension_count", [2, 3])
def test_cramer_rao_bound_of_symmetric_geometry_equals_closed_form(dimension_count):
    identity = np.eye(dimension_count)
    points_m = 100 * np.vstack([identity, -identity])
    slope_db_per_m = 20 / math.log(10) / 100
    covariance_m2 = cramer_rao_m2(points_m, np.zeros(dimension_count), 3.0)
    np.testing.assert_allclose(covariance_m2, identity * 9 / (2 * slope_db_per_m**2), atol=1e-6)
