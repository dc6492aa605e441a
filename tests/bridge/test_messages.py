from datetime import UTC, datetime

import pytest

from jamedge.bridge.messages import DecodedVerdict, encode
from tests.bridge.support import (
    CLIENT_MESSAGE_NAMES,
    GOLDEN_FRAMES,
    GOLDEN_MESSAGES,
    decode_verdicts,
)


# The frame `epoch_agc_alone` is in GPS time, and `encode` always writes UTC.
@pytest.mark.parametrize(
    "name", [name for name in CLIENT_MESSAGE_NAMES if name != "epoch_agc_alone"]
)
def test_client_message_encodes_to_its_golden_frame(name):
    assert encode(GOLDEN_MESSAGES[name]) == GOLDEN_FRAMES[name]


def test_golden_verdict_decodes_to_all_its_fields():
    expected = DecodedVerdict(
        time=datetime.fromtimestamp(1700000000, UTC),
        elapsed_s=49371,
        state="jammed",
        event="start",
        bands=("L1", "L5"),
        p_jam=0.9876,
        drop_db=19.5,
        reason="L1 down 19 dB",
    )
    assert decode_verdicts(GOLDEN_FRAMES["verdict"]) == [expected]
