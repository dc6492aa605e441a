"""The names and types that `import jamedge` exposes."""

import re
import subprocess
import sys
from inspect import signature
from typing import get_type_hints

import pytest

import jamedge
from tests.conftest import ROOT

VALID_PROGRAM = """\
import jamedge
from jamedge import Monitor

monitor = Monitor(backend="numpy", private=True)
for verdict in jamedge.detect("drive.ubx", backend="onnx", private=True):
    elapsed_s: int = verdict.elapsed_s
"""
INVALID_LINES = {
    "from jamedge import Monitr": "attr-defined",
    "jamedge.detcet": "attr-defined",
    'jamedge.detect("drive.ubx", privat=True)': "call-arg",
    'jamedge.detect("drive.ubx", backend="onxx")': "arg-type",
    'Monitor(backend="onxx")': "arg-type",
    "monitor.decoder": "attr-defined",
}


def run_python(program):
    command = [sys.executable, "-c", program]
    return subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()


def test_dir_lists_exactly_the_api_before_and_after_use():
    expected = sorted([*jamedge.__all__, "__version__"])
    assert run_python("import jamedge; print(*dir(jamedge))") == expected
    assert [getattr(jamedge, name).__name__ for name in jamedge.__all__] == jamedge.__all__
    assert dir(jamedge) == expected


def test_unknown_name_raises_attribute_error():
    with pytest.raises(AttributeError, match="Monitr"):
        _ = jamedge.Monitr


def test_monitor_has_no_public_instance_attribute():
    assert [name for name in vars(jamedge.Monitor()) if not name.startswith("_")] == []


def test_monitor_options_match_constructor():
    parameters = get_type_hints(jamedge.Monitor.__init__)
    expected = {name: parameters[name] for name in signature(jamedge.Monitor).parameters}
    assert get_type_hints(jamedge.MonitorOptions) == expected


def test_every_error_is_an_input_error():
    errors = [getattr(jamedge, name) for name in jamedge.__all__ if name.endswith("Error")]
    assert len(errors) > 1
    assert all(issubclass(error, jamedge.InputError) for error in errors)


def test_detect_command_imports_no_unneeded_library(data):
    program = f"""
import contextlib, io, sys
from jamedge.cli import main
with contextlib.redirect_stdout(io.StringIO()):
    main(["detect", {str(data / "jammed/ultrahack/static.obs")!r}])
print(*sys.modules)
"""
    modules = set(run_python(program))
    assert "jamedge.formats.rinex" in modules
    unneeded = {"urllib3", "filelock", "platformdirs", "dateutil", "pymap3d", "pydantic", "torch"}
    assert not modules & {*unneeded, "jamedge.localizer", "jamedge.formats.ubx"}


def test_mypy_rejects_each_misspelling_and_nothing_else(tmp_path):
    (tmp_path / "program.py").write_text(VALID_PROGRAM + "\n".join(INVALID_LINES) + "\n")
    command = [sys.executable, "-m", "mypy", tmp_path / "program.py"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True)
    errors = re.findall(r":(\d+): error: .*\[([a-z-]+)\]", result.stdout)
    expected = enumerate(INVALID_LINES.values(), VALID_PROGRAM.count("\n") + 1)
    assert [(int(line), code) for line, code in errors] == list(expected), result.stdout
