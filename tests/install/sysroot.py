"""Unpack Debian 12's Python for an ARM board into a sysroot for qemu-user.

    python -m tests.install.sysroot armhf

apt uses private state directories, so this needs no root and does not change the host's packages
or architectures. The result is cached under `~/.cache/jamedge`.
"""

import hashlib
import os
import subprocess
import sys
import tempfile
from pathlib import Path

QEMU_PROGRAMS = {"armhf": "qemu-arm", "arm64": "qemu-aarch64"}
PACKAGES = {"armhf": ["python3-numpy", "python3-pip"], "arm64": ["python3", "libstdc++6"]}
APT_SOURCES = (
    "deb [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] "
    "http://deb.debian.org/debian bookworm main\n"
)
# ONNX Runtime reads this file on import, and crashes on the x86 host's. These are a Pi 4's values.
CPUINFO_TEMPLATE = """processor\t: {}
Features\t: fp asimd evtstrm crc32 cpuid
CPU implementer\t: 0x41
CPU architecture: 8
CPU variant\t: 0x0
CPU part\t: 0xd08
CPU revision\t: 3

"""


def prepare_sysroot(architecture):
    """Return the sysroot for `architecture`. The cache is keyed by a hash of this script."""
    cache_directory = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "jamedge"
    script_hash = hashlib.sha256(Path(__file__).read_bytes()).hexdigest()[:8]
    root = cache_directory / f"{architecture}-{script_hash}"
    if not root.exists():
        cache_directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_directory) as temporary_directory:
            unpacked_root = Path(temporary_directory, "root")
            for package in _download_packages(architecture, Path(temporary_directory)):
                subprocess.run(["dpkg-deb", "-x", package, unpacked_root], check=True)
            _configure_sysroot(unpacked_root)
            if not root.exists():  # a concurrent test run may have created it
                unpacked_root.rename(root)
    return root


def prepare_python_command(architecture):
    """Return the command that starts the sysroot's Python under qemu-user."""
    root = prepare_sysroot(architecture)
    return [QEMU_PROGRAMS[architecture], "-L", str(root), str(root / "usr/bin/python3")]


def _download_packages(architecture, apt_directory):
    for name in ("lists/partial", "archives/partial", "empty"):
        (apt_directory / name).mkdir(parents=True)
    (apt_directory / "sources.list").write_text(APT_SOURCES)
    (apt_directory / "status").touch()
    options = {
        "APT::Architecture": architecture,
        "APT::Architectures": architecture,
        "APT::Install-Recommends": "false",
        "Acquire::Languages": "none",
        "Acquire::GzipIndexes": "false",
        "Debug::NoLocking": "true",
        "Dir::Cache": apt_directory,
        "Dir::State": apt_directory,
        "Dir::State::status": apt_directory / "status",
        "Dir::Etc::SourceList": apt_directory / "sources.list",
        "Dir::Etc::SourceParts": apt_directory / "empty",
    }
    # The host's proxy settings still apply. Its hooks would clean the host's own directories.
    hooks = ("APT::Update::Post-Invoke", "APT::Update::Post-Invoke-Success")
    (apt_directory / "apt.conf").write_text("".join(f"#clear {hook};\n" for hook in hooks))
    apt = ["apt-get", "-qq", "-c", apt_directory / "apt.conf"]
    apt += [f"-o{name}={value}" for name, value in options.items()]
    subprocess.run([*apt, "update", "--error-on=any"], check=True)
    subprocess.run([*apt, "install", "--download-only", *PACKAGES[architecture]], check=True)
    return sorted(apt_directory.glob("archives/*.deb"))


def _configure_sysroot(root):
    """Apply the changes that the packages' install scripts would make."""
    for link in root.rglob("*"):
        if link.is_symlink() and link.readlink().is_absolute():
            target = root / link.readlink().relative_to("/")
            link.unlink()
            link.symlink_to(os.path.relpath(target, link.parent))
    for name in ("blas", "lapack"):
        for library in root.glob(f"usr/lib/*/{name}/lib{name}.so.3"):
            (library.parent.parent / library.name).symlink_to(f"{name}/{library.name}")
    (root / "proc").mkdir(exist_ok=True)
    (root / "proc/cpuinfo").write_text("".join(map(CPUINFO_TEMPLATE.format, range(os.cpu_count()))))


if __name__ == "__main__":
    print(*prepare_python_command(sys.argv[1]))
