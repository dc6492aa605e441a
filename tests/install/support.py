import json
import subprocess
import sys
import zipfile
from email import message_from_bytes

import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from tests.bridge.support import parse_jsonl_states
from tests.conftest import ROOT

PIP_COMMAND = [sys.executable, "-m", "pip", "-q"]


def run_command(*command):
    """Run `command`, assert that it succeeds, and return its standard output."""
    result = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    assert result.returncode == 0, result.stdout[-2000:] + result.stderr[-2000:]
    return result.stdout


def run_development_install(cli, *argv):
    """Return the standard output of `jamedge ARGV...` from the checkout."""
    result = cli(*argv, cwd=ROOT)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_equal_verdicts(actual_jsonl, expected_jsonl):
    """Compare two outputs of `detect --jsonl` on a jammed recording."""
    expected_states = parse_jsonl_states(expected_jsonl)
    assert parse_jsonl_states(actual_jsonl) == expected_states
    assert "jammed" in dict(expected_states).values()
    actual_p_jam, expected_p_jam = (
        [json.loads(line)["p_jam"] for line in jsonl.splitlines()]
        for jsonl in (actual_jsonl, expected_jsonl)
    )
    assert actual_p_jam == pytest.approx(expected_p_jam, abs=2e-4)  # printed to 1e-4


def list_requirements(wheel, python_version, sys_platform, system, machine, extra=""):
    """Return the requirements of `wheel` on another platform, by canonical name.

    pip evaluates environment markers only for the interpreter that runs it.
    """
    with zipfile.ZipFile(wheel) as archive:
        path = next(name for name in archive.namelist() if name.endswith(".dist-info/METADATA"))
        metadata = message_from_bytes(archive.read(path))
    environment = {
        "python_version": python_version,
        "python_full_version": f"{python_version}.0",
        "sys_platform": sys_platform,
        "platform_system": system,
        "platform_machine": machine,
        "extra": extra,
    }
    specifiers = {}
    for requirement in map(Requirement, metadata.get_all("Requires-Dist", [])):
        if not requirement.marker or requirement.marker.evaluate(environment):
            name = canonicalize_name(requirement.name)
            specifiers[name] = requirement.specifier & specifiers.get(name, "")
    return {name: f"{name}{specifier}" for name, specifier in specifiers.items()}
