import fcntl
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from jamedge.core.errors import SpoolLockedError
from jamedge.report.spool import Spool

HOLD_SPOOL = """
import sys
from jamedge.report.spool import Spool
with Spool(sys.argv[1]):
    print(flush=True)
    sys.stdin.read()
"""


def test_second_spool_on_same_directory_raises_locked_error(tmp_path):
    with Spool(tmp_path), pytest.raises(SpoolLockedError, match="in use"):
        Spool(tmp_path)


def test_plain_flock_on_lock_file_and_spool_exclude_each_other(tmp_path):
    """Every version of jamedge must take this lock, because two may share a state directory."""
    with Spool(tmp_path), (tmp_path / "lock").open("a") as file, pytest.raises(BlockingIOError):
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    with (tmp_path / "lock").open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        with pytest.raises(SpoolLockedError):
            Spool(tmp_path)


def test_killed_process_releases_lock(tmp_path):
    command = [sys.executable, "-c", HOLD_SPOOL, tmp_path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        assert process.stdout.readline()
        with pytest.raises(SpoolLockedError):
            Spool(tmp_path)
        process.kill()
    Spool(tmp_path).close()


def test_close_from_another_thread_releases_lock(tmp_path):
    spool = Spool(tmp_path)
    with ThreadPoolExecutor(1) as executor:
        executor.submit(spool.close).result()
    Spool(tmp_path).close()
