from jamedge.formats import Decoder
from tests.formats.messages import (
    GLONASS_GSV,
    GPS_GSV,
    NOON_UNIX_S,
    build_nmea,
    build_nmea_cycle,
    decode_stream,
)


def test_new_group_after_terminator_becomes_terminator():
    extended_cycles = [
        build_nmea_cycle(second, *GPS_GSV, GLONASS_GSV, "GAGSV,1,1,01,03,,,30")
        for second in range(3, 12)
    ]
    decoder = Decoder()
    decoder.feed(build_nmea_cycle(0) + build_nmea_cycle(1) + build_nmea_cycle(2))
    emitted = [decoder.feed(stream) for stream in extended_cycles]
    assert [len(epoch.signals) for epochs in emitted for epoch in epochs] == [6] + [7] * 8
    assert emitted[-1][-1].time == NOON_UNIX_S + 11


def test_messages_without_time_give_epochs():
    epochs, _ = decode_stream(build_nmea("GPRMC,,V,,,,,,,,,,N", *GPS_GSV) * 3)
    assert [(epoch.time, len(epoch.signals)) for epoch in epochs] == [(None, 5)] * 3
