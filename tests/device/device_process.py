"""`jamedge run` as a subprocess, for tests."""

import json
import os
import subprocess
import sys
import threading
from pathlib import Path

from tests.services import wait_until
from tests.sources.receivers import serve_tcp

JAMEDGE_COMMAND = [sys.executable, "-m", "jamedge"]


class DeviceProcess:
    """`lines` is the parsed standard output of all runs so far, and `log` the standard error."""

    def __init__(self, directory, settings, *arguments, launcher=JAMEDGE_COMMAND, environment=None):
        self.directory = Path(directory)
        self.directory.mkdir(parents=True, exist_ok=True)
        self.config_path = self.directory / "jamedge.toml"
        self.config_path.write_text(f'state_dir = "state"\n{settings}')
        self.command = [*launcher, "run", "--config", self.config_path, "--jsonl", *arguments]
        self.environment = os.environ | (environment or {})
        self.lines, self.log = [], ""

    def start(self):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen(self.command, env=self.environment, **pipes)
        self._readers = [
            threading.Thread(target=read) for read in (self._read_stdout, self._read_stderr)
        ]
        for reader in self._readers:
            reader.start()
        return self

    def _read_stdout(self):
        with self.process.stdout as lines:
            for line in lines:
                if line.endswith("\n"):
                    self.lines.append(json.loads(line))

    def _read_stderr(self):
        with self.process.stderr as lines:
            for line in lines:
                self.log += line

    def wait_until(self, condition, timeout_s=90):
        def check_condition():
            assert self.process.poll() is None, self.log
            return condition()

        return wait_until(check_condition, timeout_s)

    @property
    def reports(self):
        return [report for line in list(self.lines) for report in line["reports"]]

    def stop(self):
        self.process.terminate()
        assert self.join() == 0, self.log

    def kill(self):
        self.process.kill()
        self.join()

    def join(self):
        status = self.process.wait(90)
        for reader in self._readers:
            reader.join()
        return status

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


def get_identities(reports):
    return [(report["boot_id"], report["sequence"]) for report in reports]


def serve_recordings(*recordings):
    """Serve the next of `recordings` to each TCP connection, and then keep it open and idle."""

    def create_handler(chunks):
        return lambda connection: (connection.sendall(b"".join(chunks)), connection.recv(1))

    return serve_tcp(*map(create_handler, recordings))
