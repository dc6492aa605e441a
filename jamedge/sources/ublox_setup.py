"""Configuration of the u-blox messages that the detector uses, in the receiver's RAM only."""

import logging
import struct
from typing import NamedTuple

from jamedge.formats.ubx.protocol import build_frame
from jamedge.sources.connection import Connection

log = logging.getLogger(__name__)


class _Message(NamedTuple):
    name: str
    class_and_id: bytes
    uart1_key: int  # CFG-MSGOUT-UBX_*_UART1; the key for USB is 2 higher
    min_baud: int  # a slower line has no bandwidth for it beside the receiver's existing output


_MON_RF = _Message("MON-RF", b"\x0a\x38", 0x2091035A, 0)
_MON_HW = _Message("MON-HW", b"\x0a\x09", 0x209101B5, 0)  # before generation 9
_MESSAGES = (
    _MON_RF,
    _Message("SEC-SIG", b"\x27\x09", 0x20910635, 0),
    _Message("NAV-PVT", b"\x01\x07", 0x20910007, 19_200),
    _Message("NAV-SAT", b"\x01\x35", 0x20910016, 38_400),
    _Message("RXM-RAWX", b"\x02\x15", 0x209102A5, 115_200),
    _Message("MON-SPAN", b"\x0a\x31", 0x2091038C, 115_200),
)

_SYNC_BYTES = b"\xb5\x62"
_MON_VER_ID = b"\x0a\x04"
_MONITORED_IDS = (_MON_VER_ID, *(message.class_and_id for message in (_MON_HW, *_MESSAGES)))
_VERSION_POLL = build_frame(_MON_VER_ID, b"")
# CFG-ITFM enables the interference monitor, with u-blox's recommended thresholds (3 and 15 dB).
_ITFM_ENABLE_COMMAND = build_frame(b"\x06\x39", struct.pack("<II", 0xAD62ADF3, 0x31E))
_ITFM_ENABLE_KEY = 0x1041000D
_LAYER_RAM = 1

_RESPONSE_TIMEOUT_S = 3.0
_CHECK_INTERVAL_S = 15.0
_POLL_RETRY_DELAY_S = 60.0


class UbloxSetup:
    """Detects a u-blox receiver, configures it, and repeats both if an enabled message stops.

    Each step is a method that sets `_next_step` and returns the delay before it in seconds.
    """

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._next_step = self._poll_version
        self._next_step_s = 0.0
        self._tail = b""  # a frame's first four bytes may span two reads
        self._received_ids: set[bytes] = set()
        self._expected_ids: set[bytes] = set()
        self._has_data = False
        self._logged_status = ""

    def process_input(self, data: bytes, now_s: float) -> None:
        """Run the step that is due. Call this after every read, and at least about every second."""
        self._has_data |= bool(data) and self._connection.baud != 0
        data = self._tail + data
        self._tail = data[-3:]
        self._received_ids.update(
            message_id for message_id in _MONITORED_IDS if _SYNC_BYTES + message_id in data
        )
        is_answered = self._next_step == self._send_cfg_msg and _MON_VER_ID in self._received_ids
        if now_s >= self._next_step_s or is_answered:
            self._next_step_s = now_s + self._next_step()

    @property
    def _is_usb(self) -> bool:
        path = self._connection.path.lower()
        return any(substring in path for substring in ("acm", "u-blox", "usbmodem"))

    def _select_messages(self) -> list[_Message]:
        baud = self._connection.baud
        if self._is_usb or baud is None:
            return list(_MESSAGES)
        return [message for message in _MESSAGES if baud >= message.min_baud]

    def _poll_version(self) -> float:
        self._received_ids.clear()
        self._has_data = False
        self._connection.write(_VERSION_POLL)
        self._next_step = self._send_cfg_msg
        return _RESPONSE_TIMEOUT_S

    def _send_cfg_msg(self) -> float:
        """Enable messages by CFG-MSG, which applies to whichever port receives it."""
        if _MON_VER_ID not in self._received_ids:
            self._next_step = self._poll_version
            if not self._has_data:
                return 0.0
            self._log_status("no response to the u-blox MON-VER poll, so nothing was configured")
            return _POLL_RETRY_DELAY_S
        for message in self._select_messages():
            self._connection.write(_build_cfg_msg(message))
        self._connection.write(_ITFM_ENABLE_COMMAND)
        self._next_step = self._send_cfg_valset
        return _RESPONSE_TIMEOUT_S

    def _send_cfg_valset(self) -> float:
        """Enable the messages that are still missing. Generation 10 supports only CFG-VALSET.

        Each frame has one key, because the receiver rejects a frame with any unknown key.
        """
        for message in self._select_messages():
            if message.class_and_id not in self._received_ids:
                self._connection.write(_build_cfg_valset(message.uart1_key + 2 * self._is_usb))
        self._connection.write(_build_cfg_valset(_ITFM_ENABLE_KEY))
        if _MON_RF.class_and_id not in self._received_ids:
            self._connection.write(_build_cfg_msg(_MON_HW))
        self._next_step = self._verify_messages
        return _RESPONSE_TIMEOUT_S

    def _verify_messages(self) -> float:
        self._expected_ids = self._received_ids - {_MON_VER_ID}
        enabled_names = ", ".join(
            message.name
            for message in (_MON_HW, *_MESSAGES)
            if message.class_and_id in self._expected_ids
        )
        status = f"the u-blox receiver sends {enabled_names or 'none of the requested messages'}"
        selected = self._select_messages()
        if omitted_names := [message.name for message in _MESSAGES if message not in selected]:
            status += f"; {self._connection.baud} baud is too slow for {', '.join(omitted_names)}"
        self._log_status(status)
        if not self._expected_ids:
            self._next_step = self._poll_version
            return _POLL_RETRY_DELAY_S
        self._next_step = self._recheck_messages
        return self._start_check_interval()

    def _recheck_messages(self) -> float:
        # A jammed receiver may also stop sending RXM-RAWX. Reconfiguring it then is harmless.
        if self._expected_ids <= self._received_ids:
            return self._start_check_interval()
        return self._poll_version()

    def _start_check_interval(self) -> float:
        self._received_ids.clear()
        return _CHECK_INTERVAL_S

    def _log_status(self, status: str) -> None:
        if status != self._logged_status:
            log.info("%s", status)
        self._logged_status = status


def _build_cfg_msg(message: _Message) -> bytes:
    return build_frame(b"\x06\x01", message.class_and_id + b"\x01")


def _build_cfg_valset(key: int) -> bytes:
    return build_frame(b"\x06\x8a", struct.pack("<BBxxIB", 0, _LAYER_RAM, key, 1))
