"""Spool directories as 9cb1f6f wrote them."""

from pathlib import Path

import pytest

from jamedge.report.enrolment import Enrolment
from jamedge.report.spool import Spool
from jamedge.report.upload import Uploader
from tests.released import inputs, support, wire

STORED_DIRECTORY = support.FIXTURES / "spool"
STORED_REPORTS = support.load_json("spool-reports.json")


@pytest.fixture
def spool_directory(tmp_path):
    """Sealed segments, two open segments and a dropped counter."""
    return support.copy_writable(STORED_DIRECTORY, tmp_path / "spool")


def test_stored_spool_returns_every_report_in_released_order(spool_directory):
    with Spool(spool_directory) as spool:
        assert len(spool) == len(STORED_REPORTS) == 82
        reports = spool.peek(1000)
    assert list(map(support.serialize_report, reports)) == STORED_REPORTS
    expected_rss_db = [row["i0_n0_db"] - 137.94 for row in STORED_REPORTS]
    assert [report.rss_db for report in reports] == pytest.approx(expected_rss_db, abs=0.01)


def test_stored_dropped_counter_survives_reopening(spool_directory):
    for _ in range(2):
        with Spool(spool_directory) as spool:
            assert spool.dropped == 8


def test_stored_spool_accepts_new_reports_and_removes_old_ones(spool_directory):
    report = inputs.create_report()
    with Spool(spool_directory) as spool:
        spool.remove(spool.peek(1000))
        spool.add([report])
    with Spool(spool_directory) as spool:
        assert support.serialize_reports(spool.peek(1000)) == [support.serialize_report(report)]


def test_same_reports_produce_the_stored_files(tmp_path):
    for boot_id in range(1, 11):
        reports = inputs.generate_varied_reports(boot_id=boot_id)
        with Spool(tmp_path, max_bytes=65_536) as spool:
            spool.add(reports[:4])
            spool.add(reports[4:])
    actual, expected = (
        {path.name: path.read_bytes() for path in directory.glob("v1-*")}
        for directory in (tmp_path, STORED_DIRECTORY)
    )
    assert actual == expected


def test_stored_spool_uploads_whole(spool_directory, hub, load_enrolment_text):
    with Spool(spool_directory) as spool:
        assert Uploader(spool, Enrolment.from_toml(load_enrolment_text("spool"))).send() is False
        assert len(spool) == 0
    assert hub.get_reports("spool") == support.serialize_reports(STORED_REPORTS)


def test_recorded_spool_returns_every_report(released_directory, tmp_path):
    directory = support.copy_writable(released_directory / "spool", tmp_path / "spool")
    expected = wire.decode_reports(b"".join(map(Path.read_bytes, directory.glob("*.packets"))))
    with Spool(directory) as spool:
        assert (len(spool), spool.dropped) == (292, 0)
        assert support.serialize_reports(spool.peek(1000)) == support.serialize_reports(expected)
