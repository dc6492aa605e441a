"""Encoding of client messages and host replies as frames."""

import struct

from jamedge.core.bands import BAND_INDEX, CENTRE_MHZ
from jamedge.core.epoch import Agc, Epoch, Position, Signal
from jamedge.core.text import truncate_utf8
from jamedge.core.verdict import Verdict
from jamedge.formats.bridge import protocol
from jamedge.formats.bridge.framing import encode_frame
from jamedge.formats.bridge.protocol import Hello, Tick


def encode_hello(hello: Hello) -> bytes:
    flags = hello.share * protocol.SHARE | hello.stationary * protocol.STATIONARY
    strings = f"{hello.device}\0{hello.receiver}\0{hello.token}\0".encode()
    return encode_frame(protocol.HELLO, bytes([flags]) + strings)


def encode_epoch(epoch: Epoch) -> bytes:
    header = protocol.EPOCH_HEADER.pack(
        (epoch.time is not None) * protocol.TIME_UTC
        | (epoch.clock_s is not None) * protocol.CLOCK
        | (epoch.position is not None) * protocol.FIX
        | (epoch.signals is None) * protocol.NO_SIGNAL_DATA,
        round((epoch.time or 0) * 1e6),
        round((epoch.clock_s or 0) * 1e6),
        _pack_position(epoch.position) if epoch.position else b"",
        len(epoch.agc),
    )
    records = [header, *map(_pack_agc, epoch.agc), *map(_pack_signal, epoch.signals or ())]
    return encode_frame(protocol.EPOCH, b"".join(records))


def encode_host_position(position: Position) -> bytes:
    return encode_frame(protocol.HOST_POSITION, _pack_position(position))


def encode_tick(tick: Tick) -> bytes:
    return encode_frame(protocol.TICK, protocol.TICK_PAYLOAD.pack(round(tick.elapsed_s * 1e3)))


def encode_verdict(verdict: Verdict) -> bytes:
    header = protocol.VERDICT_HEADER.pack(
        int(verdict.time.timestamp()) if verdict.time else 0,
        verdict.elapsed_s & 0xFFFFFFFF,
        protocol.STATES.index(verdict.state),
        protocol.EVENT_KINDS.index(verdict.event and verdict.event.kind),
        sum(1 << BAND_INDEX[band] for band in verdict.bands),
        round(verdict.p_jam * 1e4),
        round(max(-300, min(300, verdict.drop_db)) * 100),
    )
    reason = truncate_utf8(verdict.reason, protocol.MAX_REPLY_BYTES - len(header))
    return encode_frame(protocol.VERDICT, header + reason.encode())


def encode_error(message: str) -> bytes:
    return encode_frame(protocol.ERROR, truncate_utf8(message, protocol.MAX_REPLY_BYTES).encode())


def _pack_position(position: Position) -> bytes:
    speed_mps, max_value = position.speed_mps, protocol.UNKNOWN_SPEED - 1
    return protocol.POSITION_RECORD.pack(
        round(position.lat * 1e7),
        round(position.lon * 1e7),
        min(round((position.sigma_m or 0) * 1e3), max_value),
        protocol.UNKNOWN_SPEED
        if speed_mps is None
        else min(round(abs(speed_mps) * 1e3), max_value),
    )


def _pack_agc(agc: Agc) -> bytes:
    has_gain, has_count = agc.gain_db is not None, agc.count is not None
    return protocol.AGC_RECORD.pack(
        round(CENTRE_MHZ[agc.band]),
        has_gain * protocol.HAS_GAIN | has_count * protocol.HAS_COUNT,
        protocol.JAM_FLAGS.index(agc.jam_flag),
        round((agc.gain_db or 0) * 1e3),
        agc.count or 0,
    )


def _pack_signal(signal: Signal) -> bytes:
    phase = (None, False, True).index(signal.phase_locked)
    return struct.pack(
        "<cBcHI",
        signal.sv[0].encode(),
        int(signal.sv[1:]),
        signal.code.encode() or b"\0",
        round(CENTRE_MHZ[signal.band]),
        round(signal.cn0_dbhz * 1e3) | phase << 24,
    )
