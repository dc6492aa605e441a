import io
import math

import pytest

from jamedge import Epoch, InputError, Position
from jamedge.simulate.encode import encode_epochs
from jamedge.simulate.scene import simulate_receiver
from tests.formats.messages import decode_stream, get_cn0_by_signal

POSITION = Position(-33.9, -70.6, 6.0, 2.0)


@pytest.mark.parametrize("format", ["ubx", "nmea", "rinex", "gnsslogger"])
def test_jammed_epochs_round_trip_through_the_decoder(format):
    i0_n0_db, bands = [-math.inf] * 4 + [70] * 4, ("L1", "L5")
    sent = simulate_receiver(
        i0_n0_db, positions=POSITION, bands=bands, jammed_bands=bands, agc=True
    )
    received, decoder = decode_stream(b"".join(encode_epochs(sent, format)))
    assert (decoder.format, decoder.skipped_bytes) == (format, 0)
    assert sent[0].signals
    assert not sent[-1].signals
    for expected, actual in zip(sent, received, strict=True):
        assert actual.time == expected.time
        assert get_cn0_by_signal(actual) == pytest.approx(get_cn0_by_signal(expected), abs=0.5)
        if format != "rinex":
            assert actual.position == (expected.position and pytest.approx(POSITION, abs=1e-3))
    if format in ("ubx", "gnsslogger"):
        gains = [{agc.band: agc.gain_db for agc in epoch.agc} for epoch in (sent[3], received[3])]
        assert gains[1] == pytest.approx(gains[0], abs=0.5)


@pytest.mark.filterwarnings("ignore")
def test_encoded_rinex_has_the_same_cn0_in_georinex():
    import georinex

    sent = simulate_receiver([-math.inf] * 2)
    dataset = georinex.load(io.StringIO(b"".join(encode_epochs(sent, "rinex")).decode()))
    signal = next(iter(sent[0].signals))
    assert float(dataset["S1C"].sel(sv=signal.sv)[0]) == pytest.approx(signal.cn0_dbhz, abs=1e-3)


def test_unknown_format_or_missing_time_is_rejected():
    with pytest.raises(InputError, match="cannot encode format 'sbf'"):
        list(encode_epochs([], "sbf"))
    with pytest.raises(InputError, match="no time"):
        list(encode_epochs([Epoch()], "ubx"))
