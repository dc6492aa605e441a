import cbor2

from jamedge.report import packet
from jamedge.report.ack import Outcome, encode_receipt, read_ack
from tests.report.samples import KEY, create_reports


def test_receipt_is_accepted_only_if_signed_for_that_packet_and_outcome():
    first, second = packet.encode(create_reports(300), 17, KEY)
    stored_receipt = encode_receipt(first, Outcome.STORED, KEY)
    assert cbor2.loads(stored_receipt)[:3] == [1, first[-8:], 0]
    assert read_ack(stored_receipt, [first, second], KEY) == {first: Outcome.STORED}
    refused_receipt = encode_receipt(first, Outcome.REFUSED, KEY)
    for invalid_ack in (
        encode_receipt(first, Outcome.STORED),
        encode_receipt(first, Outcome.STORED, bytes(16)),
        stored_receipt.replace(first[-8:], second[-8:]),
        refused_receipt[:11] + b"\x00" + refused_receipt[12:],
        first,
        b"<html>Welcome to the airport's Wi-Fi</html>",
    ):
        assert read_ack(invalid_ack, [first, second], KEY) == {}
