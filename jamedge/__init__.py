"""Turn any GNSS receiver into a jamming sensor, and many of them into a jammer finder."""

from importlib import import_module
from typing import TYPE_CHECKING

from jamedge.core.version import __version__ as __version__

__all__ = [
    "Agc",
    "BaselineError",
    "DecodeError",
    "Epoch",
    "Estimate",
    "Event",
    "InputError",
    "MissingExtraError",
    "Monitor",
    "MonitorOptions",
    "NewerVersionError",
    "Position",
    "Report",
    "Signal",
    "SpoolLockedError",
    "Verdict",
    "detect",
    "locate",
]

if TYPE_CHECKING:
    from jamedge.core.epoch import Agc, Epoch, Position, Signal
    from jamedge.core.errors import (
        BaselineError,
        DecodeError,
        InputError,
        MissingExtraError,
        NewerVersionError,
        SpoolLockedError,
    )
    from jamedge.core.report import Report
    from jamedge.core.verdict import Event, Verdict
    from jamedge.localizer import Estimate, locate
    from jamedge.monitor.monitor import Monitor, MonitorOptions
    from jamedge.scan import detect
else:
    # Names are imported on first use, so that a sensor never loads the localizer. Type checkers
    # must not see `__getattr__`, or they would accept any misspelled name.
    _EXPORT_MODULES = {
        "Agc": "core.epoch",
        "BaselineError": "core.errors",
        "DecodeError": "core.errors",
        "Epoch": "core.epoch",
        "Estimate": "localizer",
        "Event": "core.verdict",
        "InputError": "core.errors",
        "MissingExtraError": "core.errors",
        "Monitor": "monitor.monitor",
        "MonitorOptions": "monitor.monitor",
        "NewerVersionError": "core.errors",
        "Position": "core.epoch",
        "Report": "core.report",
        "Signal": "core.epoch",
        "SpoolLockedError": "core.errors",
        "Verdict": "core.verdict",
        "detect": "scan",
        "locate": "localizer",
    }

    def __getattr__(name: str) -> object:
        if name not in _EXPORT_MODULES:
            raise AttributeError(f"module 'jamedge' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f"jamedge.{_EXPORT_MODULES[name]}"), name)
        return value


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
