import errno
import os

import pytest

from jamedge.core.filesystem import get_data_directory, get_state_directory, write_atomically


def test_atomic_write_creates_owner_only_file_and_directory(tmp_path):
    path = tmp_path / "state/baseline"
    write_atomically(path, b"content")
    assert path.read_bytes() == b"content"
    assert (path.stat().st_mode & 0o777, path.parent.stat().st_mode & 0o777) == (0o600, 0o700)


def test_failed_write_keeps_old_content_and_leaves_no_temporary_file(tmp_path, monkeypatch):
    def fail_sync(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    write_atomically(tmp_path / "baseline", b"old")
    monkeypatch.setattr(os, "fsync", fail_sync)
    with pytest.raises(OSError, match="No space"):
        write_atomically(tmp_path / "baseline", b"new")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"baseline": b"old"}


@pytest.mark.parametrize(
    ("get_directory", "variable", "default"),
    [
        (get_data_directory, "XDG_DATA_HOME", ".local/share"),
        (get_state_directory, "XDG_STATE_HOME", ".local/state"),
    ],
)
def test_user_directories_follow_xdg(tmp_path, monkeypatch, get_directory, variable, default):
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.delenv(variable, raising=False)
    assert get_directory() == tmp_path / default / "jamedge"
    monkeypatch.setenv(variable, str(tmp_path / "xdg"))
    assert get_directory() == tmp_path / "xdg/jamedge"
