"""The wheel on ARM processors, emulated by qemu-user. These tests do not measure speed."""

from pathlib import Path

import pytest
from packaging.requirements import Requirement
from packaging.utils import parse_wheel_filename

from tests.bridge.support import (
    FIRMWARE_DIRECTORY,
    decode_states,
    detect_states,
    encode_messages,
    simulate_epochs,
)
from tests.install import sysroot
from tests.install.support import (
    PIP_COMMAND,
    assert_equal_verdicts,
    list_requirements,
    run_command,
    run_development_install,
)
from tests.services import find_program

pytestmark = pytest.mark.usefixtures("working_directory")

# A module with code from each base dependency. jamedge imports most of them lazily, so a run of
# `detect` does not show that they load.
BASE_DEPENDENCY_MODULES = {
    "cbor2": "cbor2",
    "filelock": "filelock",
    "numpy": "numpy",
    "paho-mqtt": "paho.mqtt.client",
    "platformdirs": "platformdirs.unix",
    "prometheus-client": "prometheus_client",
    "pymap3d": "pymap3d",
    "pyserial": "serial",
    "python-dateutil": "dateutil.parser",
    "tomli-w": "tomli_w",
    "tqdm": "tqdm",
    "urllib3": "urllib3",
}
PLATFORM_SCRIPT = """
import platform, struct, numpy
print(platform.machine(), struct.calcsize("P"), numpy.__version__)
"""
IMPORT_SCRIPT = """
import importlib, sys
for name in sys.argv[1:]:
    print(importlib.import_module(name).__file__)
"""
EMBEDDED_SCRIPT = """
import sys
from jamedge.bridge.embed import Embedded
print(Embedded("app").feed(open(sys.argv[1], "rb").read()).hex())
"""


@pytest.fixture
def recording(data, working_directory):
    """Only the first six minutes of a jammed recording, because emulation is slow."""
    records = (data / "jammed/ultrahack/static.obs").read_bytes().split(b"\n>")
    (working_directory / "static.obs").write_bytes(b"\n>".join(records[:361]) + b"\n")
    return working_directory / "static.obs"


def create_emulated_venv(architecture, *venv_options):
    """Create a virtual environment in `venv`, and return the command that starts its Python."""
    for name in (sysroot.QEMU_PROGRAMS[architecture], "apt-get"):
        find_program(name)
    *qemu, python = sysroot.prepare_python_command(architecture)
    run_command(*qemu, python, "-m", "venv", "--without-pip", *venv_options, "venv")
    return [*qemu, "venv/bin/python"]


def assert_detect_matches_development_install(python, cli, path, *options):
    assert_equal_verdicts(
        run_command(*python, "-m", "jamedge", "detect", path, "--jsonl", *options),
        run_development_install(cli, "detect", path, "--jsonl"),
    )


def test_plain_install_on_32_bit_arm_imports_its_dependencies_and_gives_the_same_verdicts(
    wheel, cli, recording, working_directory
):
    python = create_emulated_venv("armhf", "--system-site-packages")
    run_command(*python, "-m", "pip", "install", "-q", "--no-compile", wheel)
    assert run_command(*python, "-c", PLATFORM_SCRIPT).startswith("armv7l 4 1.24.")

    requirements = list_requirements(wheel, "3.11", "linux", "Linux", "armv7l")
    assert requirements.keys() == BASE_DEPENDENCY_MODULES.keys()
    module_paths = run_command(*python, "-c", IMPORT_SCRIPT, *BASE_DEPENDENCY_MODULES.values())
    system_packages = [
        name
        for name, path in zip(BASE_DEPENDENCY_MODULES, module_paths.splitlines(), strict=True)
        if not Path(path).resolve().is_relative_to(working_directory / "venv")
    ]
    assert system_packages == ["numpy"]  # pip installed all the others

    assert_detect_matches_development_install(python, cli, recording)

    # The code path of a 32-bit phone, with the same word size and a numpy of similar age.
    frames_path = working_directory / "frames"
    frames_path.write_bytes(encode_messages(*simulate_epochs()))
    replies = bytes.fromhex(run_command(*python, "-c", EMBEDDED_SCRIPT, frames_path))
    assert decode_states(replies) == detect_states(cli, frames_path)


def test_onnx_extra_on_aarch64_gives_the_same_verdicts(wheel, cli, recording):
    python = create_emulated_venv("arm64")
    requirements = list_requirements(wheel, "3.11", "linux", "Linux", "aarch64", extra="onnx")
    pip_options = [f"--platform=manylinux_2_{glibc}_aarch64" for glibc in range(17, 37)]
    pip_options += ["--python-version=3.11", "--only-binary=:all:", "--no-compile"]
    pip_options += ["--target=venv/lib/python3.11/site-packages"]
    run_command(*PIP_COMMAND, "install", *pip_options, *requirements.values())
    run_command(*PIP_COMMAND, "install", *pip_options, "--no-deps", wheel)
    assert run_command(*python, "-c", PLATFORM_SCRIPT).startswith("aarch64 8")
    assert_detect_matches_development_install(python, cli, recording, "--backend", "onnx")


@pytest.mark.parametrize(
    ("marker_values", "platform_tag"),
    [
        (("linux", "Linux", "aarch64"), "manylinux_2_31_armv7l"),  # 32-bit Pi OS on a Pi 4
        (("linux", "Linux", "armv6l"), "linux_armv6l"),
        (("android", "Android", "aarch64"), "android_26_arm64_v8a"),
        (("android", "Android", "armv7l"), "android_26_armeabi_v7a"),
        (("android", "Android", "x86_64"), "android_26_x86_64"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_every_base_dependency_except_numpy_has_a_wheel(
    wheel, working_directory, marker_values, platform_tag
):
    """numpy comes from Debian, or from Chaquopy's own index, which has 1.26."""
    requirements = list_requirements(wheel, "3.11", *marker_values)
    assert requirements.keys() == BASE_DEPENDENCY_MODULES.keys()
    assert Requirement(requirements.pop("numpy")).specifier.contains("1.26.2")
    pip_options = [f"--platform={platform_tag}", "--python-version=3.11", "--only-binary=:all:"]
    run_command(*PIP_COMMAND, "download", *pip_options, *requirements.values())

    # pip selected the indirect dependencies by this interpreter's markers, not the target's.
    wheels = {parse_wheel_filename(path.name)[0]: path for path in working_directory.glob("*.whl")}
    assert requirements.keys() <= wheels.keys()
    for name, path in wheels.items():
        indirect_requirements = list_requirements(path, "3.11", *marker_values)
        assert indirect_requirements.keys() <= {"numpy", *wheels}, name


def test_android_build_references_the_current_wheel_name(wheel):
    gradle_script = (FIRMWARE_DIRECTORY / "android/python/build.gradle").read_text()
    assert f"'dist/{wheel.name}'" in gradle_script
