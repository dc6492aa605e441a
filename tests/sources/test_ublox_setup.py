"""`--configure`, against a simulated receiver that parses the commands with pyubx2."""

import io
import logging
import re
from contextlib import closing, nullcontext
from itertools import cycle

import pytest
from pyubx2 import SETPOLL, UBX_MSGIDS, UBXReader

from jamedge.formats.ubx.protocol import build_frame
from jamedge.sources.live import open_live
from jamedge.sources.ublox_setup import UbloxSetup
from tests.sources.receivers import GpsdService, read_until, run_repeatedly, simulate_recording

MESSAGE_IDS = {name: message_id for message_id, name in UBX_MSGIDS.items()}
M8_MESSAGES = {"MON-HW", "NAV-PVT", "NAV-SAT"}
M10_MESSAGES = {"MON-RF", "MON-SPAN", "SEC-SIG", "NAV-PVT", "NAV-SAT"}
F9_MESSAGES = M10_MESSAGES | {"MON-HW", "RXM-RAWX"}


class FakeReceiver:
    def __init__(self, supported_messages, supported_commands, path="/dev/ttyAMA0", baud=115_200):
        self.supported_messages, self.supported_commands = supported_messages, supported_commands
        self.path, self.baud = path, baud
        self.enabled_messages, self.received_commands, self.response = set(), [], b""

    def write(self, data):
        for _, command in UBXReader(io.BytesIO(data), msgmode=SETPOLL, quitonerror=2):
            self.received_commands.append(command)
            if command.identity == "MON-VER" and self.supported_commands:
                self.response = build_frame(MESSAGE_IDS["MON-VER"], bytes(40))
            elif command.identity == "CFG-MSG" and "CFG-MSG" in self.supported_commands:
                self.enabled_messages.add(UBX_MSGIDS[bytes([command.msgClass, command.msgID])])
            elif command.identity == "CFG-VALSET" and "CFG-VALSET" in self.supported_commands:
                assert (command.ram, command.bbr, command.flash) == (1, 0, 0)
                port = "USB" if "ACM" in self.path else "UART1"
                keys = re.findall(rf"CFG_MSGOUT_UBX_(\w+)_{port}=1", str(command))
                self.enabled_messages.update(key.replace("_", "-") for key in keys)
            self.enabled_messages &= self.supported_messages

    def send_output(self, setup, seconds):
        for second in seconds:
            messages = b"".join(
                build_frame(MESSAGE_IDS[name], b"") for name in self.enabled_messages
            )
            data, self.response = b"$GNTXT\r\n" + self.response + messages, b""
            for byte in data:
                setup.process_input(bytes([byte]), second)


@pytest.mark.parametrize(
    ("receiver", "expected"),
    [
        (FakeReceiver(M8_MESSAGES, {"CFG-MSG"}), M8_MESSAGES),
        (
            FakeReceiver(F9_MESSAGES, {"CFG-MSG", "CFG-VALSET"}, "/dev/ttyACM0", 9600),
            F9_MESSAGES - {"MON-HW"},
        ),
        (FakeReceiver(F9_MESSAGES, {"CFG-VALSET"}, "/dev/ttyACM0"), F9_MESSAGES - {"MON-HW"}),
        (FakeReceiver(M10_MESSAGES, {"CFG-VALSET"}), M10_MESSAGES),
        (FakeReceiver(F9_MESSAGES, {"CFG-MSG", "CFG-VALSET"}, baud=9600), {"MON-RF", "SEC-SIG"}),
    ],
)
def test_messages_are_enabled_in_ram_at_start_and_after_reset(receiver, expected, caplog):
    caplog.set_level(logging.INFO)
    setup = UbloxSetup(receiver)
    receiver.send_output(setup, range(10))
    assert receiver.enabled_messages == expected
    assert all(name in caplog.text for name in expected)
    command_count = len(receiver.received_commands)
    receiver.send_output(setup, range(10, 100))
    assert len(receiver.received_commands) == command_count
    receiver.enabled_messages.clear()
    receiver.send_output(setup, range(100, 140))
    assert receiver.enabled_messages == expected
    identities = {command.identity for command in receiver.received_commands}
    assert identities == {"MON-VER", "CFG-MSG", "CFG-ITFM", "CFG-VALSET"}


def test_non_ublox_receiver_gets_only_periodic_version_polls(caplog):
    caplog.set_level(logging.INFO)
    receiver = FakeReceiver(set(), set())
    receiver.send_output(UbloxSetup(receiver), range(100))
    assert [command.identity for command in receiver.received_commands] == ["MON-VER"] * 2
    assert caplog.messages == ["no response to the u-blox MON-VER poll, so nothing was configured"]


@pytest.mark.parametrize("use_gpsd", [False, True])
def test_configure_option_writes_commands_to_port(tmp_path, port, use_gpsd):
    received, bursts = bytearray(), cycle(simulate_recording(30))
    version_payload = b"EXT CORE 1.00".ljust(30, b"\0") + b"00190000\0\0"
    version_response = build_frame(MESSAGE_IDS["MON-VER"], version_payload)
    expected_command = build_frame(MESSAGE_IDS["CFG-MSG"], MESSAGE_IDS["MON-RF"] + b"\x01")

    def emulate_receiver():
        received.extend(command := port.read())
        port.write(next(bursts) + (version_response if MESSAGE_IDS["MON-VER"] in command else b""))

    with GpsdService(tmp_path, port) if use_gpsd else nullcontext() as gpsd:
        source = gpsd.url if use_gpsd else str(port.path)
        with (
            closing(open_live(source, configure=True)) as chunks,
            run_repeatedly(emulate_receiver, 0.03),
        ):
            read_until(chunks, lambda _: expected_command in received, 30)
