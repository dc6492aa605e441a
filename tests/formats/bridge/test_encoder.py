from datetime import UTC, datetime

from jamedge.core.verdict import Event, Verdict
from jamedge.formats.bridge.encoder import encode_error, encode_verdict
from jamedge.formats.bridge.framing import encode_frame
from jamedge.formats.bridge.protocol import CLOSED, PACKET, WELCOME
from tests.bridge.support import GOLDEN_FRAMES, REPLY_NAMES


def test_replies_encode_to_the_golden_frames():
    time, bands = datetime.fromtimestamp(1700000000, UTC), ("L1", "L5")
    start_event = Event(
        kind="start",
        start=time,
        start_elapsed_s=49371,
        duration_s=1,
        bands=bands,
        peak_drop_db=19.5,
        reason="",
    )
    jammed_verdict = Verdict(
        time=time,
        elapsed_s=49371,
        state="jammed",
        p_jam=0.9876,
        bands=bands,
        drop_db=19.5,
        reason="L1 down 19 dB",
        event=start_event,
    )
    undated_verdict = Verdict(time=None, elapsed_s=0, state="starting", p_jam=0, drop_db=-1.5)
    assert {name: GOLDEN_FRAMES[name] for name in REPLY_NAMES} == {
        "welcome": encode_frame(WELCOME),
        "verdict": encode_verdict(jammed_verdict),
        "verdict_undated": encode_verdict(undated_verdict),
        "packet": encode_frame(PACKET, bytes.fromhex("84c0db00")),
        "error": encode_error("the token is wrong"),
        "closed": encode_frame(CLOSED),
        "newer": encode_frame(WELCOME, version=2),
    }
