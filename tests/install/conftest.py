import subprocess
import sys

import pytest

from tests.conftest import ROOT
from tests.services import find_program


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """A bare git repository with a snapshot of the checkout, including uncommitted changes."""
    directory = tmp_path_factory.mktemp("jamedge.git")
    git = [
        find_program("git"),
        f"--git-dir={directory}",
        "-c",
        "user.name=test",
        "-c",
        "user.email=",
    ]
    subprocess.run([*git, "init", "-q", "--bare"], check=True)
    git += [f"--work-tree={ROOT}", "-c", "commit.gpgsign=false"]
    subprocess.run([*git, "add", "-A"], check=True, cwd=ROOT)
    subprocess.run([*git, "commit", "-qm", "Snapshot"], check=True, cwd=ROOT)
    return directory


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    output_directory = tmp_path_factory.mktemp("dist")
    command = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "-w", output_directory]
    subprocess.run([*command, ROOT], check=True)
    return next(output_directory.glob("*.whl"))


@pytest.fixture
def working_directory(tmp_path, monkeypatch):
    """A current directory from which the checkout cannot be imported."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)
    # Users cache byte code. Compilation adds to peak memory, and is slow under emulation.
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    return tmp_path
