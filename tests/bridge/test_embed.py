import socket

import pytest

from jamedge import InputError
from jamedge.bridge.embed import Embedded
from jamedge.formats.bridge import Tick
from jamedge.formats.bridge.protocol import PACKET
from jamedge.report import packet
from jamedge.report.enrolment import Enrolment, generate_key
from jamedge.report.spool import Spool
from tests.bridge.support import (
    SHARING_HELLO,
    decode_errors,
    decode_reports,
    encode_messages,
    select_payloads,
    simulate_epochs,
)
from tests.services import wait_until

EPOCHS = simulate_epochs()


def test_enrolled_client_gets_signed_packets_that_fit_lorawan_and_are_spooled(tmp_path):
    enrolment = Enrolment(url="", device_id=7, key=generate_key(), name="me")
    bridge = Embedded(str(tmp_path), enrolment.as_toml())
    replies = bridge.feed(bytearray(encode_messages(SHARING_HELLO, *EPOCHS)))
    bridge.close()
    packets = select_payloads(replies, PACKET)
    assert packets
    assert all(packet.is_authentic(payload, enrolment.key) for payload in packets)
    assert max(map(len, packets)) <= packet.MAX_LORAWAN_PACKET_BYTES
    with Spool(*tmp_path.glob("spool-*")) as spool:
        assert len(spool) == len({report.sequence for report in decode_reports(replies)})


def test_remote_hub_url_without_tls_is_rejected_at_construction(tmp_path):
    enrolment = Enrolment(url="http://hub.invalid", device_id=7, key=generate_key())
    with pytest.raises(InputError, match="unencrypted"):
        Embedded(str(tmp_path), enrolment.as_toml())


def test_upload_failure_is_sent_to_the_client(tmp_path):
    with socket.socket() as refusing_socket:  # bound, but not listening
        refusing_socket.bind(("127.0.0.1", 0))
        url = f"http://127.0.0.1:{refusing_socket.getsockname()[1]}"
        bridge = Embedded(
            str(tmp_path), Enrolment(url=url, device_id=1, key=generate_key()).as_toml()
        )
        replies = [bridge.feed(encode_messages(SHARING_HELLO, EPOCHS[0]))]
        tick_frame = encode_messages(Tick(elapsed_s=0.0))
        wait_until(lambda: decode_errors(replies[-1]) or replies.append(bridge.feed(tick_frame)))
        bridge.close()
    assert decode_errors(replies[-1])[0].startswith("reports are spooled but not uploaded")
