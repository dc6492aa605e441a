"""Android's GnssLogger: Raw and Agc rows, Fix rows, and Status rows where there is no Raw."""

import re
from collections.abc import Callable
from functools import lru_cache
from operator import itemgetter

from jamedge.core.bands import find_band
from jamedge.core.epoch import (
    MAX_CN0_DBHZ,
    MAX_SIGNALS,
    PRN_SHIFT,
    Agc,
    Epoch,
    Position,
    pack_signal_key,
)
from jamedge.core.geodesy import validate_fix
from jamedge.formats.gnss_time import GPS_EPOCH_S, compute_midnight_s, get_leap_seconds
from jamedge.formats.line_buffer import LineBuffer
from jamedge.formats.phase_gate import PhaseGate
from jamedge.formats.signal_ids import DEFAULT_SIGNALS, NO_KEY, build_signals, pack_rinex_key
from jamedge.formats.text_field import decode_text_field

CONSTELLATIONS = {b"1": "G", b"2": "S", b"3": "R", b"4": "J", b"5": "C", b"6": "E", b"7": "I"}

_CLOCK_COLUMNS = (
    "utcTimeMillis,TimeNanos,LeapSecond,TimeUncertaintyNanos,FullBiasNanos,BiasNanos,"
    "BiasUncertaintyNanos,DriftNanosPerSecond,DriftUncertaintyNanosPerSecond,"
    "HardwareClockDiscontinuityCount"
)
# The columns of version 3, which apply until a header line defines others.
DEFAULT_HEADERS = (
    f"Raw,{_CLOCK_COLUMNS},Svid,TimeOffsetNanos,State,"
    "ReceivedSvTimeNanos,ReceivedSvTimeUncertaintyNanos,"
    "Cn0DbHz,PseudorangeRateMetersPerSecond,PseudorangeRateUncertaintyMetersPerSecond,"
    "AccumulatedDeltaRangeState,AccumulatedDeltaRangeMeters,AccumulatedDeltaRangeUncertaintyMeters,"
    "CarrierFrequencyHz,CarrierCycles,CarrierPhase,CarrierPhaseUncertainty,MultipathIndicator,"
    "SnrInDb,ConstellationType,AgcDb,BasebandCn0DbHz,FullInterSignalBiasNanos,"
    "FullInterSignalBiasUncertaintyNanos,SatelliteInterSignalBiasNanos,"
    "SatelliteInterSignalBiasUncertaintyNanos,CodeType,ChipsetElapsedRealtimeNanos",
    f"Agc,{_CLOCK_COLUMNS},AgcDb,CarrierFrequencyHz,ConstellationType",
    "Fix,Provider,LatitudeDegrees,LongitudeDegrees,AltitudeMeters,SpeedMps,AccuracyMeters,"
    "BearingDegrees,UnixTimeMillis",
    "Status,UnixTimeMillis,SignalCount,SignalIndex,ConstellationType,Svid,CarrierFrequencyHz,"
    "Cn0DbHz",
)
# The columns that are read, each as a pattern for its names in all versions. "?" marks optional.
_EVENT_COLUMNS = "TimeNanos ?utcTimeMillis ?FullBiasNanos ?HardwareClockDiscontinuityCount"
_SIGNAL_COLUMNS = "ConstellationType Svid ?CarrierFrequencyHz"
_COLUMN_PATTERNS = {
    b"Raw": f"{_EVENT_COLUMNS} {_SIGNAL_COLUMNS} ?CodeType Cn0DbHz "
    "?AccumulatedDeltaRangeState ?AgcDb",
    b"Agc": f"{_EVENT_COLUMNS} CarrierFrequencyHz AgcDb",
    b"Fix": "Latitude.* Longitude.* ?(Position)?Accuracy(Meters)? ?Speed(Mps)? "
    r"?UnixTimeMillis|\(UTC\)TimeInMs",
    b"Status": f"UnixTimeMillis SignalCount SignalIndex {_SIGNAL_COLUMNS} Cn0DbHz",
}
_MODEL = re.compile(rb"Manufacturer:(.{0,40}?)Model:(.{0,60}?)(?:GNSS Hardware|$)")
_OTHER_ROW = re.compile(rb"[A-Z][A-Za-z]+,[ -~]*")

_ADR_VALID, _ADR_RESET, _ADR_CYCLE_SLIP = 1, 2, 4
_MIN_TIME_S = compute_midnight_s(2016, 1, 1)  # Android 7 introduced raw measurements
_MAX_TIME_S = compute_midnight_s(2200, 1, 1)
_MAX_FIX_AGE_S = 10.0  # a log starts with the last known location, of any age
# After this many Status epochs without a Raw row, the phone is assumed not to provide Raw rows.
_MAX_IGNORED_STATUS_EPOCHS = 10
_MAX_PENDING_FIXES = 10  # after this many without a measurement event, fixes become epochs

_Row = tuple[bytes, ...]


@lru_cache(maxsize=256)
def _parse_band(frequency_hz: bytes) -> str | None:
    return find_band(float(frequency_hz))


@lru_cache(maxsize=1024)
def _identify_signal(
    constellation: bytes, svid: bytes, frequency_hz: bytes, code: bytes
) -> tuple[int, str]:
    """Return a signal's key and band. Without a frequency, it is the system's default signal."""
    system, prn = CONSTELLATIONS.get(constellation, ""), int(svid)
    default_key = pack_rinex_key(system, prn, DEFAULT_SIGNALS.get(system, ""))
    if default_key != NO_KEY:
        prn = default_key >> PRN_SHIFT & 255
    elif system != "R" or not 93 <= prn <= 106:  # channel + 100 until the slot is known
        return NO_KEY, ""
    default_band = {"R": "G1", "C": "B1", "I": "L5"}.get(system, "L1")
    band = _parse_band(frequency_hz) if frequency_hz and float(frequency_hz) else default_band
    if band is None:
        return NO_KEY, ""
    letter = code.decode() if len(code) == 1 and code.isalpha() else ""
    letter = letter or (DEFAULT_SIGNALS[system][1] if band == default_band else "")
    return pack_signal_key(system, prn, band, letter), band


class GnssLoggerReader:
    """The `Reader` of GnssLogger logs. Each measurement event becomes one epoch."""

    format = "gnsslogger"

    def __init__(self) -> None:
        self.receiver: str | None = None
        self._line_buffer = LineBuffer()
        self._skipped_bytes = 0
        self._phase_gate = PhaseGate()
        self._handlers: dict[bytes, Callable[[_Row], None]] = {
            b"Raw": self._handle_raw,
            b"Agc": self._handle_agc,
            b"Fix": self._handle_fix,
            b"Status": self._handle_status,
        }
        # By row type: the field selector, the last required index and the padding.
        self._layouts: dict[bytes, tuple[Callable[[list[bytes]], _Row], int, list[bytes]]] = {}
        for header in DEFAULT_HEADERS:
            self._handle_comment(header.encode())
        self._epochs: list[Epoch] = []
        self._event: _Row = (b",",)  # the clock columns of the measurement event being read
        self._event_count = self._fixes_since_event = 0
        self._is_event_open = self._is_interleaved = False
        self._cn0_dbhz: dict[int, float] = {}
        self._locked: dict[int, bool] = {}
        self._gains: dict[str, list[float]] = {}
        self._agc_row_count = self._max_agc_row_count = 0
        self._discontinuities: bytes | None = None
        self._fixes: list[tuple[float | None, Position]] = []
        self._time: float | None = None
        self._has_raw, self._status_epoch_count = False, 0

    @property
    def skipped_bytes(self) -> int:
        return self._skipped_bytes + self._line_buffer.skipped_bytes

    def feed(self, data: bytes) -> list[Epoch]:
        for line in self._line_buffer.feed(data).splitlines():
            row_type = line[: line.find(b",")]
            if layout := self._layouts.get(row_type):
                select_fields, last_required_index, padding = layout
                fields = line.split(b",")
                try:
                    if len(fields) <= last_required_index:
                        raise ValueError(f"the row has only {len(fields)} fields")
                    self._handlers[row_type](select_fields(fields + padding))
                except (ValueError, OverflowError):
                    self._skipped_bytes += len(line) + 1
            elif b"#" in line[:4]:
                self._handle_comment(line.partition(b"#")[2])
            elif line.strip() and not _OTHER_ROW.fullmatch(line):
                self._skipped_bytes += len(line) + 1
        epochs, self._epochs = self._epochs, []
        return epochs

    def flush(self) -> list[Epoch]:
        self._emit_epoch()
        return self.feed(b"")

    def close(self) -> list[Epoch]:
        partial_line, skipped_before = self._line_buffer.close(), self._skipped_bytes
        epochs = self.feed(partial_line + b"\n")
        if (
            self._skipped_bytes > skipped_before
            and partial_line.startswith(b"Raw")
            and self._event_count > 1
        ):
            self._is_event_open = False  # a truncated event would resemble a loss of satellites
        return epochs + self.flush()

    def explain_missing_cn0(self) -> str:
        if self._has_raw:
            return "every Raw row of this GnssLogger log has a Cn0DbHz of 0"
        return "this GnssLogger log has no Raw rows; enable Measurements in the app"

    def _handle_comment(self, text: bytes) -> None:
        """Read the phone's model or a row type's column names from a comment."""
        row_type, *names = (name.strip() for name in text.split(b","))
        if model := _MODEL.search(text):
            name = decode_text_field(b" ".join(map(bytes.strip, model.groups()))).strip()
            self.receiver = None if "null" in name else name or None
        elif row_type in _COLUMN_PATTERNS:
            column_indices, last_required_index = [], 0
            for column in _COLUMN_PATTERNS[row_type].split():
                pattern = re.compile(column.lstrip("?").encode(), re.IGNORECASE)
                matches = (index for index, name in enumerate(names, 1) if pattern.fullmatch(name))
                column_index = next(matches, -1)
                if column[0] != "?":
                    if column_index < 0:
                        return
                    last_required_index = max(last_required_index, column_index)
                column_indices.append(column_index)
            # Optional columns read as blank where a row is too short, or the header lacks them.
            padding = [b""] * (max(column_indices) - last_required_index + 1)
            self._layouts[row_type] = itemgetter(*column_indices), last_required_index, padding

    def _start_event(self, event: _Row) -> None:
        """Start a measurement event, given its clock columns."""
        for field in event[:3]:
            int(field or b"0")  # raises ValueError before any state changes
        self._emit_epoch()
        self._max_agc_row_count = max(self._max_agc_row_count, self._agc_row_count)
        self._event, self._is_event_open, self._agc_row_count = event, True, 0
        self._event_count, self._fixes_since_event = self._event_count + 1, 0
        self._cn0_dbhz, self._locked, self._gains = {}, {}, {}

    def _end_event_early(self) -> None:
        """Emit the event before the next one starts, unless row types have been interleaved."""
        if self._is_event_open and not self._is_interleaved and self._event_count > 1:
            self._emit_epoch()

    def _handle_raw(self, row: _Row) -> None:
        key, band = _identify_signal(*row[4:8])
        cn0_dbhz = float(row[8] or 0)
        if row[0] != self._event[0]:
            self._start_event(row[:4])
        elif self._agc_row_count or not self._is_event_open:
            self._is_interleaved = True
        self._has_raw = True
        if key != NO_KEY and 0 < cn0_dbhz <= MAX_CN0_DBHZ and len(self._cn0_dbhz) < MAX_SIGNALS:
            adr_state = int(row[9] or 0) & (_ADR_VALID | _ADR_RESET | _ADR_CYCLE_SLIP)
            self._cn0_dbhz[key], self._locked[key] = cn0_dbhz, adr_state == _ADR_VALID
        # Some phones write an AgcDb of 0 for untracked signals.
        if (
            row[10]
            and band
            and not self._max_agc_row_count
            and ((gain_db := float(row[10])) or cn0_dbhz)
        ):
            self._add_gain(band, gain_db)

    def _handle_agc(self, row: _Row) -> None:
        band, gain_db = _parse_band(row[4]), float(row[5])
        if row[0] != self._event[0]:
            self._start_event(row[:4])
        elif not self._is_event_open and self._agc_row_count < self._max_agc_row_count:
            self._is_interleaved = True
        if not self._agc_row_count:
            self._gains = {}  # these rows replace the AgcDb of Raw rows
        self._agc_row_count += 1
        if band:
            self._add_gain(band, gain_db)
        if self._agc_row_count == self._max_agc_row_count:
            self._end_event_early()

    def _add_gain(self, band: str, gain_db: float) -> None:
        gains = self._gains.setdefault(band, [])
        if abs(gain_db) < 1000 and len(gains) < MAX_SIGNALS:
            gains.append(gain_db)

    def _handle_fix(self, row: _Row) -> None:
        self._end_event_early()
        sigma_m, speed_mps = (float(field) if field else None for field in row[2:4])
        position = validate_fix(float(row[0]), float(row[1]), sigma_m, speed_mps)
        if position is None:
            return
        time = _parse_phone_time(row[4])
        self._fixes = [*self._fixes[-_MAX_PENDING_FIXES:], (time, position)]
        self._fixes_since_event += 1
        # Jamming can stop the measurements while network fixes continue.
        if self._fixes_since_event > _MAX_PENDING_FIXES and time:
            self._emit_epoch()
            if self._time and time >= self._time + 1:
                self._time = time
                self._epochs.append(Epoch(time, position=self._pop_position(time)))

    def _handle_status(self, row: _Row) -> None:
        if self._event_count:
            self._end_event_early()
            return
        key, _ = _identify_signal(*row[3:6], b"")
        index, cn0_dbhz = int(row[2]), float(row[6] or 0)
        if index == 0:
            self._cn0_dbhz = {}
            self._status_epoch_count, self._fixes_since_event = self._status_epoch_count + 1, 0
        if key != NO_KEY and 0 < cn0_dbhz <= MAX_CN0_DBHZ and len(self._cn0_dbhz) < MAX_SIGNALS:
            self._cn0_dbhz[key] = cn0_dbhz
        if index == int(row[1]) - 1 and self._status_epoch_count > _MAX_IGNORED_STATUS_EPOCHS:
            time = self._time = _parse_phone_time(row[0])
            position = self._pop_position(time)
            self._epochs.append(Epoch(time, build_signals(self._cn0_dbhz), position=position))

    def _pop_position(self, time: float | None) -> Position | None:
        """Return the most accurate of the latest fixes. Fixes for the next second stay pending."""
        due, deferred = [], []
        for fix in self._fixes:
            lead_s = fix[0] - time if fix[0] and time else 0
            if 0.5 < lead_s < 1.5:
                deferred.append(fix)
            elif abs(lead_s) <= _MAX_FIX_AGE_S:
                due.append(fix)
        self._fixes = deferred
        newest_s = max((fix_s or 0 for fix_s, _ in due), default=0)
        latest = (
            position for fix_s, position in reversed(due) if newest_s - (fix_s or newest_s) < 1
        )
        return min(latest, key=lambda position: position.sigma_m or 1e9, default=None)

    def _emit_epoch(self) -> None:
        if not self._is_event_open:
            return
        self._is_event_open = False
        time_ns, utc_ms, bias_ns, discontinuities = self._event
        receiver_time = _compute_receiver_time(int(time_ns or 0), int(bias_ns or 0))
        time = self._time = receiver_time or _parse_phone_time(utc_ms)
        # Duty cycling stops the clock between epochs, which invalidates the carrier phase.
        is_continuous = self._discontinuities in (None, discontinuities)
        self._discontinuities = discontinuities
        signals = self._phase_gate.apply(
            build_signals(self._cn0_dbhz, self._locked if is_continuous else None)
        )
        agc = [
            Agc(band, gain_db=sorted(gains)[len(gains) // 2])
            for band, gains in self._gains.items()
            if gains
        ]
        position = self._pop_position(time) if self._fixes else None
        clock_s = int(time_ns or 0) % 2**63 / 1e9
        self._epochs.append(Epoch(time, signals, agc=agc, position=position, clock_s=clock_s))


def _compute_receiver_time(time_ns: int, full_bias_ns: int) -> float | None:
    """Return Unix seconds. The sum uses integers, because a float cannot hold the nanoseconds."""
    gps_ns = time_ns - full_bias_ns + GPS_EPOCH_S * 10**9
    if full_bias_ns and _MIN_TIME_S < gps_ns // 10**9 < _MAX_TIME_S:
        return gps_ns / 10**9 - get_leap_seconds(gps_ns // 10**9)
    return None


def _parse_phone_time(unix_ms: bytes) -> float | None:
    unix_s = float(unix_ms or 0) / 1000
    return unix_s if _MIN_TIME_S < unix_s < _MAX_TIME_S else None
