"""jamedge as a user installs it: outside the checkout, and with no extras."""

import json
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from jamedge.simulate.encode import encode_epochs
from tests.bridge.support import detect_states, parse_jsonl_states, simulate_epochs
from tests.install.support import (
    PIP_COMMAND,
    assert_equal_verdicts,
    list_requirements,
    run_command,
    run_development_install,
)
from tests.services import find_program

pytestmark = pytest.mark.usefixtures("working_directory")

EXTRA_PACKAGES = {"torch", "sklearn", "scipy", "onnx", "georinex", "fastapi"}
# A child's peak includes the memory of the process that forked it, so a small process forks it.
PEAK_MEMORY_SCRIPT = """
import resource, subprocess, sys
subprocess.run(sys.argv[2:], stdout=open(sys.argv[1], "w"), check=True)
print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
"""


def install_in_venv(venv_directory, source, python=sys.executable):
    """Install `source` in a new virtual environment, and return its `bin` directory."""
    run_command(python, "-m", "venv", "--without-pip", venv_directory)
    bin_directory = venv_directory / "bin"
    run_command(
        *PIP_COMMAND, "--python", bin_directory / "python", "install", "--no-compile", source
    )
    return bin_directory


def list_installed_packages(bin_directory):
    return {path.name for path in bin_directory.parent.glob("lib/*/site-packages/*")}


def assert_jamedge_is_imported_from_venv(bin_directory):
    script = "import jamedge; print(jamedge.__file__)"
    assert run_command(bin_directory / "python", "-c", script).startswith(str(bin_directory.parent))


def parse_jammers(json_line):
    """Return every jammer in one line of `locate --json`."""
    first_jammer = json.loads(json_line)
    return [first_jammer, *first_jammer.get("others", [])]


@pytest.fixture(scope="module")
def wheel_install(tmp_path_factory, wheel):
    return install_in_venv(tmp_path_factory.mktemp("from-wheel"), wheel)


@pytest.fixture(scope="module")
def git_install(tmp_path_factory, repository):
    return install_in_venv(tmp_path_factory.mktemp("from-git"), f"git+{repository.as_uri()}")


@pytest.fixture
def recording(working_directory):
    (working_directory / "scene.ubx").write_bytes(b"".join(encode_epochs(simulate_epochs(), "ubx")))
    return working_directory / "scene.ubx"


@pytest.mark.parametrize("install_fixture", ["wheel_install", "git_install"])
def test_base_install_detects_on_onnx_runtime_without_torch(request, install_fixture, cli, data):
    bin_directory = request.getfixturevalue(install_fixture)
    jamedge, path = bin_directory / "jamedge", data / "jammed/ultrahack/static.obs"
    jsonl = run_command(jamedge, "detect", path, "--jsonl", "--backend", "onnx")
    states = parse_jsonl_states(jsonl)
    assert states == detect_states(cli, path)
    assert {"clear", "jammed"} <= {state for _, state in states}
    assert len(run_command(jamedge, "report", path).splitlines()) > 100
    assert_jamedge_is_imported_from_venv(bin_directory)
    assert "onnxruntime" in list_installed_packages(bin_directory)
    assert not list_installed_packages(bin_directory) & EXTRA_PACKAGES


def test_base_install_on_python_3_15_matches_the_development_install(
    wheel, cli, data, working_directory
):
    """On 3.15 the networks run on numpy, whose rounding differs from ONNX Runtime's."""
    bin_directory = install_in_venv(working_directory / "venv", wheel, find_program("python3.15"))
    assert run_command(bin_directory / "python", "--version").startswith("Python 3.15.")
    assert_jamedge_is_imported_from_venv(bin_directory)
    assert not list_installed_packages(bin_directory) & EXTRA_PACKAGES

    def run_both_installs(*argv):
        return run_command(bin_directory / "jamedge", *argv), run_development_install(cli, *argv)

    path = data / "jammed/jammertest/samsung-driveby.nmea"
    assert_equal_verdicts(*run_both_installs("detect", path, "--jsonl"))

    actual_csv, expected_csv = run_both_installs("report", path)
    assert len(expected_csv.splitlines()) > 100
    assert actual_csv.splitlines() == expected_csv.splitlines()

    reports_path = working_directory / "reports.csv"
    reports_path.write_text(actual_csv)
    actual_jammers, expected_jammers = map(
        parse_jammers, run_both_installs("locate", reports_path, "--json")
    )
    assert "ok" in {jammer["status"] for jammer in expected_jammers}
    for actual, expected in zip(actual_jammers, expected_jammers, strict=True):
        for key in "status", "method", "band", "witnesses", "start", "end":
            assert actual[key] == expected[key], key
        for key in "lat", "lon":
            assert actual[key] == pytest.approx(expected[key], abs=1e-5), key  # about 1 m
        assert actual["radius95_m"] == pytest.approx(expected["radius95_m"], rel=0.01)


@pytest.mark.parametrize(
    ("arguments", "extra"),
    [
        ("train scene.ubx --out model", "train"),
        ("hub --data hub --port 0", "hub"),
        ("detect scene.ubx --plot scene.png", "plot"),
    ],
)
def test_missing_extra_exits_2_with_its_install_command(wheel_install, recording, arguments, extra):
    command = [wheel_install / "jamedge", *arguments.split()]
    result = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert f"pip install '.[{extra}]'" in line


@pytest.mark.parametrize("extra", ["hub", "plot"])
def test_every_requirement_has_a_wheel_for_python_3_15(wheel, extra):
    requirements = list_requirements(wheel, "3.15", "linux", "Linux", "x86_64", extra)
    assert "numpy" in requirements
    pip_options = ["--python-version=3.15", "--only-binary=:all:", "--no-deps"]
    run_command(*PIP_COMMAND, "download", *pip_options, *requirements.values())


def test_one_day_at_1_hz_peaks_under_80_mb(wheel_install, recording, working_directory):
    """The input has 25 s of jamming in every 900 s."""
    run_command(wheel_install / "jamedge", "detect", recording)  # compiles byte code, as pip would
    header, *records = b"".join(encode_epochs(simulate_epochs(), "rinex")).split(b"\n>")
    with (working_directory / "day.rnx").open("wb") as file:
        file.write(header)
        for second in range(86_400):
            time = datetime.fromtimestamp(1_767_225_618 + second, UTC)
            record = records[second % 900 if second % 900 < 75 else second % 35]
            file.write(f"\n> {time:%Y %m %d %H %M %S}".encode() + record[20:])
    command = [wheel_install / "jamedge", "detect", "day.rnx", "--jsonl"]
    peak_kb = int(run_command(sys.executable, "-c", PEAK_MEMORY_SCRIPT, "day.jsonl", *command))
    print(f"peak resident memory: {peak_kb * 1024 / 1e6:.1f} MB")
    assert len((working_directory / "day.jsonl").read_text().splitlines()) == 86_400
    assert 20e6 < peak_kb * 1024 < 80e6
