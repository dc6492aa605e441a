import resource
import shutil
from contextlib import contextmanager

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jamedge.core.errors import InputError, NewerVersionError, SpoolLockedError
from jamedge.report.spool import MIN_SPOOL_BYTES, Spool
from tests.report.samples import create_report, create_reports

NO_LIMIT = 10**6


def add_individually(spool, reports):
    for report in reports:
        spool.add([report])


@contextmanager
def limit_file_size(size_bytes):
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size_bytes, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)


def test_reports_persist_until_removed_and_then_leave_no_files(tmp_path):
    with Spool(tmp_path / "spool") as spool:
        spool.add(create_reports(5000))
    assert {path.stat().st_mode & 0o077 for path in tmp_path.rglob("*")} == {0}
    with Spool(tmp_path / "spool") as spool:
        assert len(spool) == 5000
        removed = []
        while batch := spool.peek(700):
            removed += batch
            spool.remove(batch)
    assert sorted(removed) == create_reports(5000)
    assert [path.name for path in (tmp_path / "spool").iterdir()] == ["lock"]


def test_peek_returns_new_jammed_then_old_jammed_then_quiet(tmp_path):
    with Spool(tmp_path) as spool:
        spool.add([create_report(0), create_report(1, jammed=False)])
    with Spool(tmp_path) as spool:
        spool.add([create_report(2, jammed=False), create_report(3)])
        assert [report.sequence for report in spool.peek(9)] == [3, 0, 2, 1]


def test_full_spool_evicts_quiet_first_and_counts_across_restarts(tmp_path):
    with Spool(tmp_path, MIN_SPOOL_BYTES) as spool:
        add_individually(spool, create_reports(300) + create_reports(3000, 300, jammed=False))
        assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= MIN_SPOOL_BYTES
        retained = spool.peek(NO_LIMIT)
        assert set(create_reports(300)) | {create_report(3299, jammed=False)} <= set(retained)
        assert spool.dropped == 3300 - len(retained) > 0
        add_individually(spool, create_reports(3000, 3300))
    with Spool(tmp_path, MIN_SPOOL_BYTES) as spool:
        retained = spool.peek(NO_LIMIT)
        assert all(report.jammed for report in retained)
        assert create_report(6299) in retained
        assert spool.dropped == 6300 - len(retained)


def test_truncated_segment_gives_its_complete_packets(tmp_path):
    with Spool(tmp_path / "intact") as spool:
        add_individually(spool, create_reports(3))
    (path,) = (tmp_path / "intact").glob("*.packets")
    data = path.read_bytes()
    for size in range(0, len(data), 5):
        shutil.copytree(path.parent, tmp_path / str(size))
        (tmp_path / str(size) / path.name).write_bytes(data[:size] + bytes(size % 2 * 4096))
        with Spool(tmp_path / str(size)) as spool:
            spool.add([create_report(9)])
            assert sorted(spool.peek(9)) == [
                *create_reports(3 * size // len(data)),
                create_report(9),
            ]


def test_unreadable_segment_is_kept_and_blocks_no_other(tmp_path):
    for name in "v1-jammed-00000008-40.packets", "v1-jammed-00000009.packets":
        (tmp_path / name).mkdir()
    for _ in range(2):
        with Spool(tmp_path) as spool:
            spool.add([create_report(jammed=False)])
            assert spool.peek(9) == [create_report(jammed=False)]
            spool.remove(spool.peek(9))
            assert spool.refused_count == 41


def test_full_disk_buffers_reports_in_memory_until_next_write(tmp_path, caplog):
    with Spool(tmp_path) as spool:
        with limit_file_size(100):
            add_individually(spool, create_reports(50))
            assert sorted(spool.peek(NO_LIMIT)) == create_reports(50)
            spool.remove([create_report(20)])
        spool.add([create_report(50)])
    with Spool(tmp_path) as spool:
        assert sorted(spool.peek(NO_LIMIT)) == create_reports(20) + create_reports(30, 21)
    assert len(caplog.records) == 1


def test_full_memory_buffer_evicts_quiet_first(tmp_path, monkeypatch):
    monkeypatch.setattr("jamedge.report.spool.MAX_UNWRITTEN_REPORTS", 10)
    with Spool(tmp_path) as spool, limit_file_size(0):
        add_individually(spool, create_reports(8) + create_reports(8, 8, jammed=False))
        assert sorted(spool.peek(NO_LIMIT)) == create_reports(8) + create_reports(
            2, 14, jammed=False
        )
        assert spool.dropped == 6


def test_quarantined_report_blocks_no_other_and_returns_at_next_start(tmp_path):
    with Spool(tmp_path) as spool:
        spool.add(create_reports(2))
        spool.quarantine([create_report(0)])
        assert (spool.peek(9), spool.refused_count) == ([create_report(1)], 1)
        spool.remove([create_report(1)])
    with Spool(tmp_path) as spool:
        assert create_report(0) in spool.peek(9)


def test_unencodable_report_is_rejected_by_add(tmp_path):
    with Spool(tmp_path) as spool:
        with pytest.raises(InputError, match="revision 99"):
            spool.add([create_report(revision=99)])
        assert len(spool) == 0


def test_newer_spool_version_raises_newer_version_error(tmp_path):
    (tmp_path / "v2-jammed-1.packets").touch()
    for _ in range(2):  # the first failure must release the lock
        with pytest.raises(NewerVersionError, match="version 2"):
            Spool(tmp_path)


STEPS = st.tuples(st.sampled_from(["jammed", "quiet", "send", "restart"]), st.integers(1, 300))


@given(st.lists(STEPS, max_size=12))
def test_any_sequence_of_operations_loses_no_report(tmp_path_factory, steps):
    directory, added, sent = tmp_path_factory.mktemp("spool"), [], set()
    spool = Spool(directory, 4 * MIN_SPOOL_BYTES)
    for action, count in [*steps, ("restart", 0), ("send", NO_LIMIT)]:
        if action == "restart":
            spool.close()
            spool = Spool(directory, 4 * MIN_SPOOL_BYTES)
        elif action == "send":
            sent.update(batch := spool.peek(count))
            spool.remove(batch)
        else:
            added += (new_reports := create_reports(count, len(added), jammed=action == "jammed"))
            spool.add(new_reports)
    assert (sent, len(spool)) == (set(added), 0)
    spool.close()


def test_spool_opened_on_full_disk_is_locked_and_accepts_reports(tmp_path):
    with limit_file_size(0), Spool(tmp_path) as spool:
        spool.add([create_report()])
        assert spool.peek(9) == [create_report()]
        with pytest.raises(SpoolLockedError):
            Spool(tmp_path)
