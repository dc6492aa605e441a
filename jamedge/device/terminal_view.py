"""The live view: a few lines that are redrawn, with log messages scrolling above them."""

import logging
import os
import time
from itertools import groupby
from typing import TextIO

from jamedge.core.timestamps import format_time
from jamedge.core.verdict import State
from jamedge.device.status import DeviceStatus

# For each state: a character that identifies it without colour, and an ANSI colour code.
_STATE_STYLES: dict[State, tuple[str, int]] = {
    "starting": ("?", 36),
    "clear": ("_", 32),
    "degraded": ("~", 33),
    "jammed": ("#", 31),
    "no_signal": (".", 35),
}
_REDRAW_INTERVAL_S = 0.5


class TerminalView(logging.Handler):
    """Draws the status panel. It is also the log handler, so that messages do not corrupt it."""

    def __init__(self, terminal: TextIO) -> None:
        super().__init__()
        self._terminal = terminal
        self._lines: list[str] = []
        self._next_redraw_s = 0.0

    def emit(self, record: logging.LogRecord) -> None:
        self._draw_panel(self._lines, f"{self.format(record)}\n")

    def show_status(self, status: DeviceStatus) -> None:
        if time.monotonic() >= self._next_redraw_s:
            self._next_redraw_s = time.monotonic() + _REDRAW_INTERVAL_S
            width = os.get_terminal_size(self._terminal.fileno()).columns or 80
            lines = format_panel(status, width - 1)
            self.acquire()
            try:
                if lines != self._lines:
                    self._draw_panel(lines)
            finally:
                self.release()

    def _draw_panel(self, lines: list[str], log_text: str = "") -> None:
        erase_sequence = f"\x1b[{len(self._lines)}F\x1b[J" if self._lines else ""
        self._terminal.write(erase_sequence + log_text + "".join(f"{line}\n" for line in lines))
        self._terminal.flush()
        self._lines = lines


def format_panel(status: DeviceStatus, width: int) -> list[str]:
    """Return the lines, truncated to `width` because a wrapped line cannot be redrawn."""
    verdict = status.verdict
    header = f"{verdict.state.upper():<9} {format_time(verdict.time) or 'no date yet'}"
    header += (
        f"  p_jam {verdict.p_jam:.2f}  drop {verdict.drop_db:.1f} dB  alarms {status.alarm_count}"
    )
    timeline = "".join(
        _apply_colour(state, _STATE_STYLES[state][0] * len(list(run)))
        for state, run in groupby(list(status.recent_states)[-width:])
    )
    evidence = status.describe_evidence() or (
        "no usable data yet" if status.received_bytes else "no data"
    )
    details = (
        verdict.reason,
        f"receiver  {status.source_name}: {evidence}",
        f"reports   {status.describe_uploads()}",
    )
    printable_details = ["".join(filter(str.isprintable, line))[:width] for line in details]
    return [_apply_colour(verdict.state, header[:width]), timeline, *printable_details]


def _apply_colour(state: State, text: str) -> str:
    return text if os.environ.get("NO_COLOR") else f"\x1b[{_STATE_STYLES[state][1]}m{text}\x1b[0m"
