"""The header records of a RINEX observation file, at its start or after an event."""

import re

from jamedge.core.epoch import SYSTEMS, Position
from jamedge.core.geodesy import convert_ecef_to_fix
from jamedge.formats.gnss_time import GPS_MINUS_BDT_S, LATEST_LEAP_S, get_leap_seconds

MAX_OBSERVABLES = 128  # of one system
_MAX_CONTENT_CHARACTERS = 200  # characters before a label; the standard has 60

# Writers shift labels out of their column with tabs and over-long lines.
_LABEL = re.compile(
    r"(RINEX VERSION / TYPE|PGM / RUN BY / DATE|MARKER NAME|MARKER TYPE|REC # / TYPE / VERS"
    r"|ANT # / TYPE|APPROX POSITION XYZ|# / TYPES OF OBSERV|SYS / # / OBS TYPES|SYS / SCALE FACTOR"
    r"|TIME OF FIRST OBS|LEAP SECONDS)\s*$"
)
_DEFAULT_TIME_SYSTEMS = {"R": "GLO", "C": "BDT"}
_STATIONARY_MARKER_TYPES = ("", "GEODETIC", "NON_GEODETIC", "NON_PHYSICAL")
_PHONE = re.compile(r"gnsslogger|geo\+\+|android|smartphone|rinex ?on", re.IGNORECASE)
_PLACEHOLDER = re.compile(r"[-x0 ]*|-?(unknown|none|n/a)-?", re.IGNORECASE)
# The header position is approximate. Converters write a rover's first fix there.
_STATION_SIGMA_M, _UNSURVEYED_SIGMA_M = 30.0, 1000.0


class Header:
    """The header values that apply at one point of a file."""

    def __init__(self) -> None:
        self.version = 3.0
        self.file_type = "O"
        self.observables: dict[str, list[str]] = {}  # by system, as "G": ["C1C", "S1C"]
        self.scale_factors: dict[tuple[str, str], int] = {}  # by system and observable or ""
        self.time_system = "GPS"
        self.is_moving = False
        self._text_records: dict[str, str] = {}
        self._xyz_m = (0.0, 0.0, 0.0)
        self._leap_s = 0
        self._systems, self._factor = "", 1  # of the last record, for its continuation lines

    def parse_line(self, line: str) -> "Header":
        """Apply `line`. Return this header, or a new one if `line` starts a concatenated file."""
        match = _LABEL.search(line)
        if match is None:
            return self
        header = Header() if match[1] == "RINEX VERSION / TYPE" else self
        try:
            header._parse_record(match[1], line[: min(match.start(), _MAX_CONTENT_CHARACTERS)])
        except (ValueError, IndexError):
            return self
        return header

    def _parse_record(self, label: str, text: str) -> None:
        fields = text.split()
        if label == "RINEX VERSION / TYPE":
            version = re.search(r"(\d\.?\d*)\s+(\S)", text)
            if version is None:
                raise ValueError(f"no version in {text!r}")
            self.version, self.file_type = float(version[1]), version[2].upper()
            self.time_system = _DEFAULT_TIME_SYSTEMS.get(text[40:41], "GPS")
        elif label in ("# / TYPES OF OBSERV", "SYS / # / OBS TYPES"):
            if text[:6].strip():
                self._systems = SYSTEMS if label[0] == "#" else fields[0][0]
                self.observables |= {system: [] for system in self._systems if system in SYSTEMS}
            names = re.findall(r"\b[A-Z]\d[A-Z]?\b", text.upper()[1:])
            for system in self.observables.keys() & set(self._systems):
                self.observables[system] = (self.observables[system] + names)[:MAX_OBSERVABLES]
        elif label == "SYS / SCALE FACTOR":
            if text[:6].strip():
                self._systems, self._factor = fields[0], int(fields[1])
            if self._systems in tuple(SYSTEMS) and self._factor in (1, 10, 100, 1000):
                for name in re.findall(r"[A-Z]\d[A-Z]", text) or [""]:
                    self.scale_factors[self._systems, name] = self._factor
        elif label == "TIME OF FIRST OBS":
            self.time_system = fields[-1] if fields[-1].isalpha() else self.time_system
        elif label == "LEAP SECONDS":
            self._leap_s = int(fields[0][:3])
        elif label == "APPROX POSITION XYZ":
            x_m, y_m, z_m = map(float, re.findall(r"-?\d*\.\d+", text))
            self._xyz_m = x_m, y_m, z_m
        else:
            self._text_records[label] = text

    def _get_text(self, label: str, start: int = 0, end: int = 60) -> str:
        text = " ".join(self._text_records.get(label, "")[start:end].split())
        return "" if _PLACEHOLDER.fullmatch(text) else text

    @property
    def is_phone(self) -> bool:
        return bool(_PHONE.search(" ".join(self._text_records.values())))

    @property
    def marker(self) -> str | None:
        """The station name, or None for phone apps, which write the app name in that record."""
        return None if self.is_phone else self._get_text("MARKER NAME") or None

    @property
    def receiver(self) -> str | None:
        label = "REC # / TYPE / VERS"
        return f"{self._get_text(label, 20, 40)} {self._get_text(label, 0, 20)}".strip() or None

    def compute_position(self) -> Position | None:
        """Return the header position, or None unless the marker is stationary."""
        marker_type = (
            self._get_text("MARKER TYPE", 0, 20).upper().replace(" ", "_").replace("-", "_")
        )
        if self.is_moving or self.is_phone or marker_type not in _STATIONARY_MARKER_TYPES:
            return None
        is_surveyed = marker_type == "GEODETIC" or (
            not marker_type and self.marker and self._get_text("ANT # / TYPE", 20, 36)
        )
        return convert_ecef_to_fix(
            *self._xyz_m, _STATION_SIGMA_M if is_surveyed else _UNSURVEYED_SIGMA_M
        )

    def convert_to_utc(self, time_s: float) -> float:
        """Convert from `time_system`. LEAP SECONDS applies only if it is newer than the table."""
        if self.time_system in ("GLO", "UTC"):
            return time_s
        if self.time_system in ("BDT", "BDS"):
            time_s += GPS_MINUS_BDT_S
        leap_s = get_leap_seconds(time_s)
        is_header_newer = leap_s == LATEST_LEAP_S and leap_s < self._leap_s < leap_s + 5
        return time_s - (self._leap_s if is_header_newer else leap_s)

    def get_signal_name(self, system: str, observable: str) -> str:
        """Return the RINEX 4 signal name of `observable`. BeiDou B1I was number 1 before 3.03."""
        name = observable[1:]
        is_legacy_b1 = name in ("1I", "1Q", "1") or (name == "1X" and self.version < 3.03)
        return "2" + name[1:] if system == "C" and is_legacy_b1 else name
