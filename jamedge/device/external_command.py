"""Execution of a command from the settings, with a timeout."""

import logging
import os
import signal
import subprocess
import sys
from collections.abc import Mapping, Sequence

COMMAND_TIMEOUT_S = 30.0

log = logging.getLogger(__name__)


def run_command(argv: Sequence[str], variables: Mapping[str, str]) -> bool:
    """Run `argv` without a shell, with `variables` added to the environment.

    Return whether it exited with 0. Its arguments may contain secrets, and are not logged.
    """
    environment = {**os.environ, **variables}
    environment.pop("NOTIFY_SOCKET", None)
    try:
        with subprocess.Popen(
            argv, env=environment, stdin=subprocess.DEVNULL, stdout=2, start_new_session=True
        ) as process:
            try:
                process.wait(COMMAND_TIMEOUT_S)
            except subprocess.TimeoutExpired:
                log.warning("%s timed out after %.0f s, and is killed", argv[0], COMMAND_TIMEOUT_S)
                if sys.platform != "win32":
                    os.killpg(process.pid, signal.SIGKILL)
                process.kill()
                return False
    except (OSError, ValueError) as error:
        log.warning("cannot run %s: %s", argv[0], error)
        return False
    if process.returncode:
        log.warning("%s failed with status %d", argv[0], process.returncode)
    return not process.returncode
