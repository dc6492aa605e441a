"""Fault injection into two devices, a broker and a hub. `python -m tests.device.chaos 200`.

One device uploads by HTTP and one by MQTT. Each prints a report once it is spooled, and at the
end the hub must have stored every printed report exactly once.
"""

import random
import resource
import sys
import tempfile
import time
from collections import Counter, deque
from contextlib import ExitStack, contextmanager
from functools import partial
from itertools import count
from pathlib import Path

from jamedge.core.epoch import Epoch
from jamedge.core.timestamps import format_time
from jamedge.simulate.encode import encode_epochs
from jamedge.simulate.scene import simulate_receiver
from tests.device.device_process import DeviceProcess, get_identities
from tests.services import Hub, Mosquitto
from tests.sources.receivers import ANTENNA_POSITION, START_S, serve_tcp

# In the device process, `time.time` steps by up to a year twice a second.
STEPPING_CLOCK_LAUNCHER = """
import random, sys, time
time.time = lambda: 1.8e9 + random.Random(int(2 * time.monotonic())).uniform(-3e7, 3e7)
from jamedge.cli import main
sys.exit(main())
"""
FAST_UPLOAD_SETTINGS = (
    "[upload]\nbatch_s = 0.02\nheartbeat_s = 0.5\ntimeout_s = 2\nmax_backoff_s = 0.3\n"
)


class SimulatedReceiver:
    """Jammed a third of the time, at 100 times real time. A new connection resumes the stream."""

    def __init__(self):
        self._template_epochs = simulate_receiver(
            [-99] * 40 + [20] * 20, positions=ANTENNA_POSITION, agc=True
        )
        self._epoch_indices = count()
        self.now_s = START_S - 100 * 86_400
        self.steps_s = deque()  # the next intervals between epochs; the default is 1 s

    def stream_to(self, connection):
        for message in encode_epochs(self._generate_epochs(), "ubx"):
            connection.sendall(message)

    def _generate_epochs(self):
        for index in self._epoch_indices:
            template = self._template_epochs[index % len(self._template_epochs)]
            yield Epoch(self.now_s, template.signals, agc=template.agc, position=template.position)
            if not self.steps_s:
                time.sleep(0.01)
            self.now_s += self.steps_s.popleft() if self.steps_s else 1


@contextmanager
def simulate_full_disk(process):
    """Prevent `process` from extending any file."""
    limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
    yield
    resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)


def has_reports_after(device, line_index):
    return any(line["reports"] for line in device.lines[line_index:])


class FaultInjector:
    def __init__(self, directory, stack):
        self.broker = stack.enter_context(Mosquitto(directory))
        self.hub = stack.enter_context(Hub(directory, "--mqtt", self.broker.url, "--rate", 1e6))
        self.receivers, self.devices = [SimulatedReceiver(), SimulatedReceiver()], {}
        for receiver, url in zip(self.receivers, (self.hub.url, self.broker.url), strict=True):
            name, port = url[:4], stack.enter_context(serve_tcp(receiver.stream_to))
            enrolment = self.hub.run_command("enrol", name, "--url", url)
            settings = f'source = "tcp://127.0.0.1:{port}"\n{FAST_UPLOAD_SETTINGS}{enrolment}'
            launcher = [sys.executable, "-c", STEPPING_CLOCK_LAUNCHER]
            self.devices[name] = stack.enter_context(
                DeviceProcess(directory / name, settings, launcher=launcher)
            )

    def wait_for_new_reports(self, devices=None):
        devices = devices or self.devices.values()
        for device, line_count in [(device, len(device.lines)) for device in devices]:
            device.wait_until(partial(has_reports_after, device, line_count + 9))

    def kill_at_random(self, kill_count, seed):
        rng, targets = random.Random(seed), [self.hub, self.broker, *self.devices.values()]
        for index in range(kill_count):
            target = targets[index] if index < len(targets) else rng.choice(targets)
            time.sleep(rng.uniform(0, 0.4))
            target.kill()
            target.start()
            if target in self.devices.values() and rng.random() < 0.8:  # else kill it in start-up
                self.wait_for_new_reports([target])

    def fill_disks(self):
        self.wait_for_new_reports()
        with ExitStack() as stack:
            for component in self.hub, *self.devices.values():
                stack.enter_context(simulate_full_disk(component.process))
            for device in self.devices.values():
                device.wait_until(
                    lambda device=device: "reports are buffered in memory" in device.log
                )
                device.wait_until(lambda device=device: "the hub is busy" in device.log)
        self.wait_for_new_reports()

    def step_clocks(self):
        for step_s in -3600, 7200:
            for receiver in self.receivers:
                receiver.steps_s.append(step_s)
            self.wait_for_new_reports()

    def simulate_outage(self, steps_s):
        self.hub.kill()
        self.broker.kill()
        end_times = [format_time(receiver.now_s + sum(steps_s)) for receiver in self.receivers]
        for receiver in self.receivers:
            receiver.steps_s.extend(steps_s)
        for device, end_time in zip(self.devices.values(), end_times, strict=True):
            device.wait_until(
                lambda device=device, end=end_time: device.lines[-1]["time"] > end, 1200
            )
            device.kill()  # the backlog must then be read from the disk
        for component in self.broker, self.hub, *self.devices.values():
            component.start()

    def verify_stored_reports(self):
        """Assert that the hub has each spooled report once, and return their number."""
        spooled = {name: device.reports for name, device in self.devices.items()}
        for name, device in self.devices.items():
            latest_reports = dict(zip(get_identities(spooled[name]), spooled[name], strict=True))

            def get_stored_if_complete(name=name, latest_reports=latest_reports):
                time.sleep(0.3)
                rows = self.hub.get_json("/v1/reports", device=name)
                assert max(Counter(get_identities(rows)).values(), default=1) == 1
                stored = dict(zip(get_identities(rows), rows, strict=True))
                return latest_reports.keys() <= stored.keys() and stored

            stored = device.wait_until(get_stored_if_complete, 120)
            for identity, report in latest_reports.items():
                assert stored[identity]["time"] == report["time"]
                assert abs(stored[identity]["i0_n0_db"] - report["i0_n0_db"]) < 0.13
            assert "Traceback" not in device.log, device.log
        assert not any(device["dropped"] for device in self.hub.get_json("/v1/devices")["devices"])
        return sum(map(len, spooled.values()))


def run_fault_injection(directory, kill_count, offline_steps_s=(1,) * 86_400, seed=0):
    """Return the number of spooled reports, and the hub's counters."""
    with ExitStack() as stack:
        injector = FaultInjector(directory, stack)
        injector.fill_disks()
        injector.kill_at_random(kill_count, seed)
        injector.step_clocks()
        injector.simulate_outage(offline_steps_s)
        return injector.verify_stored_reports(), injector.hub.get_json("/v1/status")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as temporary_directory:
        print(
            "spooled and stored once: {}\n{}".format(
                *run_fault_injection(Path(temporary_directory), int(sys.argv[1]))
            )
        )
