"""Encoder of GnssLogger's Fix, Raw and Agc rows."""

from jamedge.core.bands import CENTRE_MHZ
from jamedge.core.epoch import Epoch, Signal
from jamedge.formats.gnss_time import GPS_EPOCH_S, convert_utc_to_gps
from jamedge.formats.gnsslogger import CONSTELLATIONS, DEFAULT_HEADERS

_CONSTELLATION_TYPES = {system: number.decode() for number, system in CONSTELLATIONS.items()}
_SVID_OFFSETS = {"S": 100, "J": 192}  # added to the RINEX satellite number
_FULL_BIAS_NS = -(10**18)
_PLACEHOLDER_SIGNALS = [Signal("G01", "L1", 0.0)]  # a phone's output while it tracks no signal


def encode_header(unix_s: float) -> bytes:
    return "".join(f"# {columns}\n" for columns in DEFAULT_HEADERS).encode()


def encode_epoch(epoch: Epoch, unix_s: float) -> bytes:
    unix_ms, lines = round(unix_s * 1e3), []
    time_ns = round((convert_utc_to_gps(unix_s) - GPS_EPOCH_S) * 1e3) * 10**6 + _FULL_BIAS_NS
    clock_fields = f"{unix_ms},{time_ns},,,{_FULL_BIAS_NS},0.0,,,,0"
    if fix := epoch.position:
        speed, sigma = ("" if value is None else value for value in (fix.speed_mps, fix.sigma_m))
        lines.append(f"Fix,GPS,{fix.lat:.8f},{fix.lon:.8f},0.0,{speed},{sigma},,{unix_ms}")
    if epoch.signals is not None:
        signals = epoch.signals or _PLACEHOLDER_SIGNALS
        lines += [_format_raw_row(clock_fields, signal) for signal in signals]
    for agc in epoch.agc:
        if agc.gain_db is not None:
            lines.append(f"Agc,{clock_fields},{agc.gain_db:.3f},{CENTRE_MHZ[agc.band] * 1e6:.0f},1")
    return "".join(line + "\n" for line in lines).encode()


def _format_raw_row(clock_fields: str, signal: Signal) -> str:
    system, adr_state = signal.sv[0], int(bool(signal.phase_locked))
    svid = int(signal.sv[1:]) + _SVID_OFFSETS.get(system, 0)
    return (
        f"Raw,{clock_fields},{svid},0.0,1,0,0,{signal.cn0_dbhz:.3f},0.0,0.0,{adr_state},0.0,0.0,"
        f"{CENTRE_MHZ[signal.band] * 1e6:.0f},,,,0,,{_CONSTELLATION_TYPES[system]},,,,,,,"
        f"{signal.code},0"
    )
