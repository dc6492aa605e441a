"""Readiness and watchdog notifications to systemd."""

import os
import socket
import time
from contextlib import suppress


class SystemdNotifier:
    """A client of the sd_notify(3) protocol. Outside systemd it does nothing."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._ping_interval_s = min(int(os.environ.get("WATCHDOG_USEC") or 4e7) / 4e6, 10.0)
        self._next_ping_s = 0.0

    def send_message(self, message: str) -> None:
        if self._address:
            with suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as client:
                client.setblocking(False)
                client.sendto(message.encode(), self._address)

    def ping_watchdog(self, status: str) -> None:
        """If a ping is due, reset the watchdog and set the `status` in `systemctl status`."""
        if time.monotonic() >= self._next_ping_s:
            self._next_ping_s = time.monotonic() + self._ping_interval_s
            self.send_message(f"WATCHDOG=1\nSTATUS={status}")
