import subprocess
import sys
from pathlib import Path

from tests.services import find_program

UNIT_PATH = Path(__file__).parents[2] / "firmware_bridge/linux/jamedge.service"


def test_unit_file_passes_systemd_analyze(tmp_path):
    unit = tmp_path / UNIT_PATH.name
    unit.write_text(UNIT_PATH.read_text().replace("/opt/jamedge/bin/jamedge", sys.executable))
    result = subprocess.run([find_program("systemd-analyze"), "verify", unit], capture_output=True)
    assert result.returncode == 0
    assert UNIT_PATH.name.encode() not in result.stderr
