"""Transmission of LoRaWAN uplinks through the `lorawan.command` of the settings."""

import time
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from jamedge.device.external_command import run_command
from jamedge.report.lorawan import Uplinks


class LorawanModem:
    """Runs `command` in the background, with one packet in hexadecimal as its last argument."""

    def __init__(self, command: Sequence[str], uplinks: Uplinks) -> None:
        self.uplinks = uplinks
        self._command = command
        self._executor = ThreadPoolExecutor(1)
        self._in_flight: tuple[bytes, Future[bool]] | None = None

    def send_due_packet(self) -> None:
        """Start the next uplink, if one is due and the last has finished. Call this each second."""
        if self._in_flight:
            payload, future = self._in_flight
            if not future.done():
                return
            if not future.result():
                self.uplinks.record_send_failure(payload, time.monotonic())
            self._in_flight = None
        if due_payload := self.uplinks.next_packet(time.monotonic()):
            argv = [*self._command, due_payload.hex()]
            self._in_flight = due_payload, self._executor.submit(run_command, argv, {})

    def close(self) -> None:
        self._executor.shutdown()
