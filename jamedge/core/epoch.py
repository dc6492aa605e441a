"""The observations of one receiver at one instant, independent of the input format."""

import math
import re
from collections.abc import Iterable, Iterator
from datetime import datetime
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from jamedge.core.bands import BAND_INDEX, BANDS
from jamedge.core.errors import InputError

SYSTEMS = "GRECJSI"  # RINEX letters: GPS, GLONASS, Galileo, BeiDou, QZSS, SBAS, NavIC
MAX_SIGNALS = 1024  # in one epoch; all constellations on all bands give about 300
MAX_CN0_DBHZ = 70.0  # no satellite is received this strongly, so more is corruption
_MAX_AGC_MAGNITUDE = 65535

BAND_SHIFT, SYSTEM_SHIFT, PRN_SHIFT = 19, 16, 8
PHASE_UNKNOWN, PHASE_LOST, PHASE_LOCKED = -1, 0, 1

_SATELLITE_PATTERN = re.compile(f"([{SYSTEMS}])([0-9]{{1,3}})")


def pack_signal_key(system: str, prn: int, band: str, code: str = "") -> int:
    """Return the integer id of a signal. `prn` is 0 to 255, `code` a RINEX attribute letter."""
    return (
        BAND_INDEX[band] << BAND_SHIFT
        | SYSTEMS.index(system) << SYSTEM_SHIFT
        | prn << PRN_SHIFT
        | (ord(code) if code else 0)
    )


class Signal(NamedTuple):
    """One tracked signal, such as `Signal("G05", "L1", 44.0)`."""

    sv: str
    """The RINEX satellite id: a letter of "GRECJSI" and a number."""
    band: str
    """The frequency group: "L1", "G1", "B1", "L5", "E5b", "L2", "G2" or "E6"."""
    cn0_dbhz: float
    """C/N0, at most 70. Zero or NaN means that the signal is not tracked."""
    phase_locked: bool | None = None
    """None if the receiver does not measure carrier phase."""
    code: str = ""
    """The RINEX attribute letter, which distinguishes signals in one band, as L2W and L2L."""

    def pack_key(self) -> int:
        match = _SATELLITE_PATTERN.fullmatch(self.sv)
        if match is None or int(match[2]) > 255:
            raise InputError(f"satellite {self.sv!r} is not a letter of {SYSTEMS} and a number")
        if len(self.code) > 1 or not self.code.isascii():
            raise InputError(f"code {self.code!r} of {self.sv} is not a single letter")
        return pack_signal_key(match[1], int(match[2]), _validate_band(self.band), self.code)


class Signals:
    """The tracked signals of an epoch, in columns. Iterating gives `Signal`s.

    Decoders build this directly and maintain its invariants: at most `MAX_SIGNALS` rows, and every
    C/N0 above 0 and at most `MAX_CN0_DBHZ`. The columns are read-only.
    """

    __slots__ = ("cn0_dbhz", "keys", "phase")

    def __init__(
        self,
        keys: NDArray[np.int32],
        cn0_dbhz: NDArray[np.float64],
        phase: NDArray[np.int8] | None = None,
    ) -> None:
        self.keys = keys
        self.cn0_dbhz = cn0_dbhz
        self.phase = phase  # PHASE_* for each row, or None where the format has no carrier phase

    @classmethod
    def from_rows(cls, signals: Iterable[Signal]) -> "Signals":
        """Validate and convert rows. A C/N0 of 0, None or NaN means listed but not tracked."""
        rows = [row for row in signals if row.cn0_dbhz and row.cn0_dbhz > 0]
        if len(rows) > MAX_SIGNALS:
            raise InputError(f"an epoch has {len(rows)} signals; the limit is {MAX_SIGNALS}")
        for row in rows:
            if row.cn0_dbhz > MAX_CN0_DBHZ:
                raise InputError(
                    f"C/N0 of {row.sv} is {row.cn0_dbhz}; the maximum is {MAX_CN0_DBHZ}"
                )
        phase = [PHASE_UNKNOWN if row.phase_locked is None else row.phase_locked for row in rows]
        return cls(
            np.array([row.pack_key() for row in rows], np.int32),
            np.array([row.cn0_dbhz for row in rows], np.float64),
            np.array(phase, np.int8),
        )

    def __len__(self) -> int:
        return len(self.keys)

    def __iter__(self) -> Iterator[Signal]:
        phases = [PHASE_UNKNOWN] * len(self) if self.phase is None else self.phase.tolist()
        for key, cn0, phase in zip(self.keys.tolist(), self.cn0_dbhz.tolist(), phases, strict=True):
            yield Signal(
                f"{SYSTEMS[key >> SYSTEM_SHIFT & 7]}{key >> PRN_SHIFT & 255:02d}",
                BANDS[key >> BAND_SHIFT],
                cn0,
                None if phase == PHASE_UNKNOWN else bool(phase),
                chr(key & 255) if key & 255 else "",
            )

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Signals) and list(self) == list(other)

    def __repr__(self) -> str:
        return f"Signals({list(self)})"


JamFlag = Literal["ok", "warning", "critical"]


class Agc(NamedTuple):
    """The front-end state of one band. Gain falls under jamming; its offset is arbitrary."""

    band: str
    """The frequency group, as in `Signal`."""
    gain_db: float | None = None
    """The gain, if the receiver gives it in dB."""
    count: int | None = None  # type: ignore[assignment]
    """The u-blox `agcCnt`, 0 to 8191."""
    jam_flag: JamFlag | None = None
    """The receiver's own jamming indicator, if it has one."""


class Position(NamedTuple):
    """A valid fix."""

    lat: float
    """WGS 84 latitude in degrees."""
    lon: float
    """WGS 84 longitude in degrees."""
    sigma_m: float | None = None
    """The one-sigma horizontal error, if known."""
    speed_mps: float | None = None
    """The ground speed, if known."""


def is_on_earth(lat: float, lon: float) -> bool:
    """Return whether `lat` and `lon` are within their ranges in degrees. NaN is not."""
    return abs(lat) <= 90 and abs(lon) <= 180


def validate_position(position: Position) -> None:
    """Raise `InputError` if the latitude or longitude is out of range."""
    if not is_on_earth(position.lat, position.lon):
        raise InputError(
            f"position {position.lat}, {position.lon} is not on Earth; "
            "expected latitude within 90 and longitude within 180 degrees"
        )


class Epoch:
    """The observations of one receiver at one instant.

    With neither `time` nor `clock_s`, epochs are assumed to be one second apart.

    Args:
        time: UTC, as an aware datetime or Unix seconds, or None while the receiver has no date.
            It is stored as Unix seconds.
        signals: Empty if the receiver tracks nothing, and None if this epoch has no signal data,
            as for a fix between two GSV groups.
        agc: At most one reading for each band.
        position: The fix, if it is valid.
        clock_s: Any running count of seconds, which spaces the epochs while there is no date.

    Raises:
        InputError: A value is out of range, or `time` has no time zone.
    """

    __slots__ = ("agc", "clock_s", "position", "signals", "time")

    def __init__(
        self,
        time: datetime | float | None = None,
        signals: Signals | Iterable[Signal] | None = None,
        agc: Iterable[Agc] = (),
        position: Position | None = None,
        clock_s: float | None = None,
    ) -> None:
        if isinstance(time, datetime):
            if time.tzinfo is None:
                raise InputError(f"epoch time {time} has no time zone; give it one, such as UTC")
            time = time.timestamp()
        if not math.isfinite((time or 0.0) + (clock_s or 0.0)):
            raise InputError(f"epoch time {time} or clock {clock_s} is not a finite number")
        if position:
            validate_position(position)
        self.time = time
        self.signals = (
            signals
            if signals is None or isinstance(signals, Signals)
            else Signals.from_rows(signals)
        )
        self.agc = tuple(agc)
        for reading in self.agc:
            _validate_band(reading.band)
            if not (abs(reading.gain_db or 0) <= _MAX_AGC_MAGNITUDE >= abs(reading.count or 0)):
                raise InputError(
                    f"AGC value out of range for band {reading.band}: gain_db={reading.gain_db}, "
                    f"count={reading.count}; expected magnitude <= {_MAX_AGC_MAGNITUDE}"
                )
        self.position = position
        self.clock_s = clock_s

    def _get_fields(self) -> tuple[object, ...]:
        return self.time, self.signals, self.agc, self.position, self.clock_s

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Epoch) and self._get_fields() == other._get_fields()

    def __repr__(self) -> str:
        return f"Epoch{self._get_fields()}"


def _validate_band(band: str) -> str:
    if band not in BAND_INDEX:
        raise InputError(f"band {band!r} is not one of {', '.join(BANDS)}")
    return band
