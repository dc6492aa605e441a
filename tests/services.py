"""Real servers for tests, each on a free loopback port. Import the fixtures that you need."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import uuid
from glob import glob
from pathlib import Path

import pytest


def find_free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


def wait_until(condition, timeout_s=60.0):
    """Poll `condition`, and return its first truthy value."""
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, f"still false after {timeout_s} s: {condition}"
        time.sleep(0.03)
    return value


def find_program(name):
    """Return the path of an executable. If it is missing, skip the test, or fail it in CI."""
    directories = [os.environ["PATH"], "/usr/sbin", *sorted(glob("/usr/lib/postgresql/*/bin"))]
    path = shutil.which(name, path=os.pathsep.join(directories))
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
    return path


class Service:
    """A server process that can be killed and started again on the same port."""

    def __init__(self, directory):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.port = find_free_port()
        self.log_path = self.directory / f"{self.port}.log"
        self.command = []
        self.popen_options = {}
        self.process = None

    def start(self, wait=True):
        with self.log_path.open("ab") as log:
            self.process = subprocess.Popen(
                self.command, stdout=log, stderr=log, **self.popen_options
            )
        if wait:
            wait_until(self.is_ready)
        return self

    def is_ready(self):
        assert self.process.poll() is None, self.log_path.read_text()
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", self.port)) == 0

    def kill(self):
        """Send SIGKILL, and wait for the process to exit."""
        self.process.kill()
        self.process.wait()

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


class Mosquitto(Service):
    """`settings` are additional configuration lines for the listener, such as `certfile ...`."""

    def __init__(self, directory, *settings):
        super().__init__(directory)
        self.url = f"mqtt://127.0.0.1:{self.port}"
        # Started as root, it would switch to a user who cannot read `directory`.
        lines = ["user root", f"listener {self.port} 127.0.0.1", "allow_anonymous true", *settings]
        config = self.directory / f"{self.port}.conf"
        config.write_text("\n".join(lines) + "\n")
        self.command = [find_program("mosquitto"), "-c", config]


class Postgres(Service):
    def __init__(self, *arguments):
        super().__init__(tempfile.mkdtemp(prefix="jamedge-postgres-"))
        if os.geteuid() == 0:  # PostgreSQL refuses to run as root
            self.popen_options = {"user": "nobody", "cwd": self.directory}
            shutil.chown(self.directory, "nobody")
        data_directory = self.directory / "data"
        initdb_command = [find_program("initdb"), "-D", data_directory]
        initdb_command += ["-U", "hub", "-A", "trust", "-E", "UTF8", "-N"]
        subprocess.run(initdb_command, check=True, capture_output=True, **self.popen_options)
        address_arguments = ["-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        self.command = [
            find_program("postgres"),
            "-D",
            data_directory,
            *address_arguments,
            *arguments,
        ]

    def is_ready(self):
        return super().is_ready() and "ready to accept connections" in self.log_path.read_text()

    def create_database(self):
        """Return the URL of a new, empty schema, which is much faster to create than a database."""
        import psycopg

        server, name = f"postgresql://hub@127.0.0.1:{self.port}/postgres", f"t{uuid.uuid4().hex}"
        with psycopg.connect(server, autocommit=True) as connection:
            connection.execute(f"CREATE SCHEMA {name}")
        return f"{server}?options=-csearch_path%3D{name}"

    def __exit__(self, *_):
        self.process.send_signal(signal.SIGQUIT)  # this stops its children too
        self.process.wait()
        shutil.rmtree(self.directory)


class Hub(Service):
    """A `jamedge hub ARGUMENTS...` process. The same `directory` or `database_url` shares state."""

    def __init__(self, directory, *arguments, database_url=None):
        super().__init__(directory)
        self.url = f"http://127.0.0.1:{self.port}"
        self.data_directory = self.directory / "hub"
        self._base_command = [sys.executable, "-m", "jamedge", "hub"]
        self._database_arguments = ["--data", self.data_directory]
        self._database_arguments += ["--database", database_url] if database_url else []
        self.command = [*self._base_command, "--port", str(self.port)]
        self.command += [*self._database_arguments, *map(str, arguments)]

    def run_command(self, *arguments):
        """Run `jamedge hub ARGUMENTS...` and return its output: `run_command("enrol", "north")`."""
        result = subprocess.run(
            [*self._base_command, *arguments, *self._database_arguments], capture_output=True
        )
        assert result.returncode == 0, result.stderr.decode()
        return result.stdout.decode()

    def get_json(self, path, **params):
        """Return the JSON at `path`: `get_json("/v1/reports", device="north")`."""
        import httpx

        with httpx.Client(verify=False, trust_env=False, timeout=30) as client:
            return client.get(self.url + path, params=params).raise_for_status().json()


@pytest.fixture
def mosquitto(tmp_path):
    with Mosquitto(tmp_path) as broker:
        yield broker


@pytest.fixture(scope="session")
def postgres():
    with Postgres("-F") as server:  # no fsync, for speed
        yield server


@pytest.fixture
def hub(tmp_path):
    with Hub(tmp_path) as server:
        yield server
