import pytest

from jamedge import Agc, Epoch, Signal
from jamedge.bridge.messages import encode
from jamedge.formats.bridge.framing import encode_frame
from jamedge.formats.bridge.protocol import EPOCH
from tests.bridge.support import (
    CLIENT_MESSAGE_NAMES,
    EMPTY_EPOCH_HEADER,
    GOLDEN_FRAMES,
    GOLDEN_MESSAGES,
    pack_signal_record,
    parse_message,
)


@pytest.mark.parametrize("name", CLIENT_MESSAGE_NAMES)
def test_golden_frame_parses_to_its_message(name):
    assert parse_message(GOLDEN_FRAMES[name]) == GOLDEN_MESSAGES[name]


def test_untracked_out_of_range_and_out_of_band_signals_are_omitted():
    records = pack_signal_record(cn0_mdbhz=0) + pack_signal_record(cn0_mdbhz=70_001)
    records += pack_signal_record(b"I", mhz=2492) + pack_signal_record(b"R", mhz=1598)
    epoch = parse_message(encode_frame(EPOCH, EMPTY_EPOCH_HEADER + records))
    assert list(epoch.signals) == [Signal("R05", "G1", 40.0, code="C")]


@pytest.mark.parametrize("time", [-1.0, 4e12])
def test_out_of_range_time_gives_an_undated_epoch(time):
    assert parse_message(encode(Epoch(time, [], clock_s=5.0))) == Epoch(None, [], clock_s=5.0)


def test_agc_gives_one_median_per_band_and_omits_an_out_of_range_gain():
    gains_db = [("L1", 9.0), ("L5", -5e3), ("L1", 1.0), ("L1", 2.0)]
    epoch = Epoch(1, [], agc=[Agc(band, gain_db=gain_db) for band, gain_db in gains_db])
    assert parse_message(encode(epoch)).agc == (Agc("L1", gain_db=2.0), Agc("L5"))
