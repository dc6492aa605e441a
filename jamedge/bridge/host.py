"""The registry of sensors that all of a bridge's sessions share."""

import threading
from collections.abc import Callable
from pathlib import Path
from typing import Unpack

from jamedge.bridge.sensor import Sensor
from jamedge.formats.bridge.protocol import Hello
from jamedge.monitor.monitor import MonitorOptions
from jamedge.report.enrolment import Enrolment

MAX_DISCONNECTED_CLIENTS = 256  # named clients whose sensors are kept for a reconnect


class Host:
    """Keeps each named client's sensor, so that a reconnect under jamming keeps its baseline.

    Args:
        data_directory: The directory for spools and saved baselines.
        find_enrolment: Returns the hub enrolment of a device name, or None.
        **monitor_options: Passed to each client's `Monitor`.
    """

    def __init__(
        self,
        data_directory: Path,
        find_enrolment: Callable[[str], Enrolment | None] = lambda _: None,
        **monitor_options: Unpack[MonitorOptions],
    ) -> None:
        self._data_directory = data_directory
        self._find_enrolment = find_enrolment
        self._monitor_options = monitor_options
        self._sensors: dict[str, Sensor] = {}  # by device name, the most recently acquired last
        self._lock = threading.Lock()

    def acquire_sensor(self, hello: Hello, owner: object) -> Sensor:
        """Return the sensor for `hello`, and assign it to `owner`.

        It is taken from any previous owner, whose connection may be half-open.
        """
        if not hello.device:
            sensor = Sensor(hello, self._data_directory, None, self._monitor_options)
            sensor.owner = owner
            return sensor
        with self._lock:
            existing = self._sensors.pop(hello.device, None)
            if existing and not existing.has_same_receiver(hello):
                _close_client(existing)
                existing = None
            sensor = existing or Sensor(
                hello,
                self._data_directory,
                self._find_enrolment(hello.device),
                self._monitor_options,
            )
            with sensor.lock:
                sensor.owner = owner
            self._sensors[hello.device] = sensor
            self._evict_disconnected_clients()
            return sensor

    def close_sensor(self, sensor: Sensor, owner: object) -> bytes:
        """Close and remove `sensor` if `owner` still owns it. Return its final reply frames."""
        with self._lock:
            if sensor.owner is not owner:
                return b""
            self._sensors.pop(sensor.hello.device, None)
            return _close_client(sensor)

    def close(self) -> None:
        """Save the baselines, and make a final upload attempt for each named client."""
        with self._lock:
            while self._sensors:
                _close_client(self._sensors.popitem()[1])

    def _evict_disconnected_clients(self) -> None:
        devices = [device for device, sensor in self._sensors.items() if sensor.owner is None]
        for device in devices[:-MAX_DISCONNECTED_CLIENTS]:
            _close_client(self._sensors.pop(device))


def _close_client(sensor: Sensor) -> bytes:
    with sensor.lock:
        return sensor.close()
