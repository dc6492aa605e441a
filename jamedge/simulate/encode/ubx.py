"""Encoder of the UBX messages MON-RF, MON-SPAN, RXM-RAWX and NAV-PVT."""

import struct
from collections.abc import Iterator
from datetime import UTC, datetime

from jamedge.core.bands import CENTRE_MHZ
from jamedge.core.epoch import Epoch, Position
from jamedge.formats.gnss_time import GPS_EPOCH_S, WEEK_S, convert_utc_to_gps
from jamedge.formats.ubx import protocol, rf, signals
from jamedge.simulate.encode.signal_lookup import SignalIdLookup

_SIGNAL_LOOKUP = SignalIdLookup(signals.SIGNAL_IDS)
_GNSS_IDS = {system: number for number, system in signals.GNSS_IDS.items()}
_RF_BANDS = {band: number for number, band in rf.RF_BANDS.items()}
_RAWX_HEADER = struct.Struct("<dHbBBB2x")  # rcvTow, week, leapS, numMeas, recStat, version
_RAWX_MEASUREMENT = struct.Struct("<20xBBB3xB3xBx")  # gnssId, svId, sigId, cno, trkStat


def encode_epoch(epoch: Epoch, unix_s: float) -> bytes:
    gps_s = convert_utc_to_gps(unix_s)
    week, time_of_week_s = divmod(gps_s - GPS_EPOCH_S, WEEK_S)
    frames = list(_encode_agc_frames(epoch))
    if epoch.signals is not None:
        measurements = list(_encode_measurements(epoch))[:255]
        header = _RAWX_HEADER.pack(
            time_of_week_s, int(week), round(gps_s - unix_s), len(measurements), 1, 1
        )
        frames.append(protocol.build_frame(b"\x02\x15", header + b"".join(measurements)))
    return b"".join(frames) + _encode_nav_pvt(epoch.position, time_of_week_s, unix_s)


def _encode_measurements(epoch: Epoch) -> Iterator[bytes]:
    for identified in _SIGNAL_LOOKUP.identify_signals(epoch):
        gnss_id, cn0 = _GNSS_IDS[identified.system], round(identified.signal.cn0_dbhz)
        sv_id = identified.prn + 100 * (identified.system == "S")
        tracking_status = 3 if identified.signal.phase_locked else 1
        yield _RAWX_MEASUREMENT.pack(gnss_id, sv_id, identified.signal_id, cn0, tracking_status)


def _encode_nav_pvt(position: Position | None, time_of_week_s: float, unix_s: float) -> bytes:
    fix = position or Position(0, 0)
    calendar = datetime.fromtimestamp(unix_s, UTC).timetuple()[:6]
    time_fields = round(time_of_week_s * 1e3), *calendar, 7  # the date and time are valid
    fix_type, flags = (3, 1) if position else (0, 0)
    lon, lat = round(fix.lon * 1e7), round(fix.lat * 1e7)
    accuracy_mm = min(round((fix.sigma_m or 0) * 1e3), 2**32 - 1)
    speed_mmps = -1 if fix.speed_mps is None else round(fix.speed_mps * 1e3)
    payload = protocol.NAV_PVT.pack(
        *time_fields, fix_type, flags, lon, lat, accuracy_mm, speed_mmps
    )
    return protocol.build_frame(b"\x01\x07", payload.ljust(92, b"\0"))


def _encode_agc_frames(epoch: Epoch) -> Iterator[bytes]:
    rf_blocks, span_blocks = [], []
    for block_id, agc in enumerate(agc for agc in epoch.agc if agc.band in _RF_BANDS):
        if agc.count is not None:
            state = rf.JAMMING_STATES.index(agc.jam_flag)
            rf_blocks.append(rf.RF_BLOCK.pack(block_id, state, agc.count, _RF_BANDS[agc.band]))
        if agc.gain_db is not None:
            pga = min(max(round(agc.gain_db), 0), 255)
            span_blocks.append(rf.SPAN_BLOCK.pack(round(CENTRE_MHZ[agc.band] * 1e6), pga))
    for message_id, blocks in ((b"\x0a\x38", rf_blocks), (b"\x0a\x31", span_blocks)):
        if blocks:
            yield protocol.build_frame(message_id, bytes([0, len(blocks), 0, 0]) + b"".join(blocks))
