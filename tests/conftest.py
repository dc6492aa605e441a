import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("quick", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("quick")

ROOT = Path(__file__).parent.parent


@pytest.fixture(scope="session")
def data():
    """The directory of real recordings, which is not part of the project."""
    directory = Path(os.environ.get("JAMEDGE_DATA", ROOT.parent / "shared" / "data"))
    if not directory.is_dir():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"no recordings in {directory}; set JAMEDGE_DATA")
    return directory


@pytest.fixture(scope="session")
def cli():
    """Run the command as a user does: `cli("detect", path, stdin=b"...")`."""

    def run_cli(*args, stdin=b"", **options):
        command = [sys.executable, "-m", "jamedge", *map(str, args)]
        result = subprocess.run(command, input=stdin, capture_output=True, **options)
        return subprocess.CompletedProcess(
            command, result.returncode, result.stdout.decode(), result.stderr.decode()
        )

    return run_cli
