import subprocess
import sys

import pytest

from jamedge.core.errors import InputError
from jamedge.device.baseline import BaselineFile
from jamedge.monitor.monitor import Monitor

EXIT_DURING_SAVE = """
import os, sys
from jamedge import Monitor
from jamedge.device.baseline import BaselineFile
os.fsync = lambda _: os._exit(9)
BaselineFile(sys.argv[1]).save(Monitor(preload=False))
"""


@pytest.mark.parametrize("content", [b"", b"\xff{", b'{"version": 99}'])
def test_corrupt_or_newer_file_is_renamed_with_warning(tmp_path, caplog, content):
    (tmp_path / "baseline").write_bytes(content)
    BaselineFile(tmp_path / "baseline").open_monitor(preload=False)
    files = {path.name: path.read_bytes() for path in tmp_path.iterdir()}
    assert files == {"baseline.unreadable": content}
    assert "learning a new baseline" in caplog.text


def test_file_that_cannot_be_opened_is_renamed(tmp_path):
    (tmp_path / "baseline").mkdir()
    BaselineFile(tmp_path / "baseline").open_monitor(preload=False)
    assert [path.name for path in tmp_path.iterdir()] == ["baseline.unreadable"]


def test_invalid_option_raises_and_leaves_file_unchanged(tmp_path):
    baseline_file = BaselineFile(tmp_path / "baseline")
    baseline_file.save(Monitor(preload=False))
    with pytest.raises(InputError, match="absent"):
        baseline_file.open_monitor(model=tmp_path / "absent")
    assert [path.name for path in tmp_path.iterdir()] == ["baseline"]


def test_repeated_crashes_during_save_leave_one_temporary_file(tmp_path):
    path, unrelated_path = tmp_path / "baseline", tmp_path / "baseline.notes.tmp"
    unrelated_path.touch()
    for _ in range(2):
        assert subprocess.run([sys.executable, "-c", EXIT_DURING_SAVE, path]).returncode == 9
        assert len(set(tmp_path.iterdir()) - {unrelated_path}) == 1
    BaselineFile(path).save(Monitor(preload=False))
    assert set(tmp_path.iterdir()) == {path, unrelated_path}
