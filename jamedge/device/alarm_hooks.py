"""The `alarm.on_start` and `alarm.on_end` commands of the settings."""

from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from jamedge.core.timestamps import format_time
from jamedge.core.verdict import Event
from jamedge.device.external_command import run_command

_MAX_PENDING_COMMANDS = 100


class AlarmHooks:
    """Runs the commands in order on one background thread, so that none delays a verdict."""

    def __init__(self, on_start: Sequence[str], on_end: Sequence[str], device: str) -> None:
        self._commands = {"start": on_start, "end": on_end}
        self._device = device
        self._executor = ThreadPoolExecutor(1)
        self._pending: list[Future[bool]] = []

    def submit_event(self, event: Event, state: str) -> None:
        """Queue the command for `event.kind`, if there is one."""
        if not (argv := self._commands[event.kind]):
            return
        variables = {
            "JAMEDGE_EVENT": event.kind,
            "JAMEDGE_STATE": state,
            "JAMEDGE_DEVICE": self._device,
            "JAMEDGE_START": format_time(event.start) or "",
            "JAMEDGE_DURATION_S": str(event.duration_s),
            "JAMEDGE_BANDS": ",".join(event.bands),
            "JAMEDGE_DROP_DB": f"{event.peak_drop_db:.1f}",
            "JAMEDGE_REASON": event.reason,
        }
        self._pending = [future for future in self._pending if not future.done()]
        if len(self._pending) >= _MAX_PENDING_COMMANDS:
            # Cancel the oldest that is not running. The newest sets a siren's final state.
            self._pending.pop(1).cancel()
        self._pending.append(self._executor.submit(run_command, argv, variables))

    def close(self) -> None:
        self._executor.shutdown()
