"""Validity of carrier phase lock, common to all formats."""

from jamedge.core.epoch import PHASE_LOCKED, Signals


class PhaseGate:
    """Distinguishes loss of carrier phase lock from a receiver that does not measure phase."""

    _MIN_CERTAIN_LOCK_DBHZ = 33.0  # any PLL locks to a signal this strong

    def __init__(self) -> None:
        self._is_measuring = False

    def apply(self, signals: Signals) -> Signals:
        """Set `signals.phase` to None unless the receiver is measuring it. Return `signals`."""
        if signals.phase is None or not len(signals.phase):
            return signals
        if PHASE_LOCKED in signals.phase.tobytes():
            self._is_measuring = True
        elif not self._is_measuring or signals.cn0_dbhz.max() >= self._MIN_CERTAIN_LOCK_DBHZ:
            self._is_measuring = False
            signals.phase = None
        return signals
