"""Persistence of a monitor's baseline, so that jamming is detected from the start of a run."""

import logging
from pathlib import Path
from typing import Unpack

from jamedge.core.errors import BaselineError
from jamedge.core.filesystem import delete_stale_temporary_files, write_atomically
from jamedge.monitor.monitor import Monitor, MonitorOptions

log = logging.getLogger(__name__)


class BaselineFile:
    """The saved baseline of one receiver.

    Args:
        path: The file. It and its directory are created by the first `save`.
    """

    def __init__(self, path: str | Path) -> None:
        self._path = Path(path)

    def open_monitor(self, **options: Unpack[MonitorOptions]) -> Monitor:
        """Create a `Monitor` with `options`, and with the saved baseline if there is one.

        A file that cannot be read is renamed with the suffix `.unreadable`, with a warning.

        Raises:
            InputError: One of `options` is invalid. The file is not changed.
        """
        try:
            baseline = self._path.read_bytes()
        except FileNotFoundError:
            return Monitor(**options)
        except OSError as error:
            return self._open_without_baseline(options, error)
        options_with_baseline: MonitorOptions = {**options, "baseline": baseline}
        try:
            return Monitor(**options_with_baseline)
        except BaselineError as error:
            return self._open_without_baseline(options, error)

    def save(self, monitor: Monitor) -> None:
        """Replace the file atomically. If that fails, log a warning and keep the old file."""
        delete_stale_temporary_files(self._path)
        try:
            write_atomically(self._path, monitor.save_baseline())
        except OSError as error:
            log.warning("cannot save the baseline: %s", error)

    def reset(self, monitor: Monitor) -> None:
        """Discard the baseline of `monitor`, and delete the file."""
        monitor.reset_baseline()
        self._path.unlink(missing_ok=True)
        log.info("the baseline is reset")

    def _open_without_baseline(self, options: MonitorOptions, error: Exception) -> Monitor:
        monitor = Monitor(**options)
        renamed_path = self._path.replace(f"{self._path}.unreadable")
        log.warning("learning a new baseline; the saved one is now %s: %s", renamed_path, error)
        return monitor
