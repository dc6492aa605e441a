"""Grouping of a receiver's messages into epochs.

For each message a parser calls `add_timestamp` if it has a time, adds its content, and calls
`end_message`. A cycle of messages ends when the time changes or an untimed message repeats. To
reduce latency, its epoch is emitted earlier: at the message that ended the preceding cycles, which
is called the terminator.
"""

from collections.abc import Hashable
from typing import Any

from jamedge.core.epoch import Epoch, Position
from jamedge.formats.phase_gate import PhaseGate
from jamedge.formats.stream.agc_merger import AgcMerger
from jamedge.formats.stream.source_selector import Cn0Source, SourceSelector
from jamedge.formats.stream.time_resolver import HOST_CLOCK, TimeResolver, Timestamps

MAX_SIGNAL_MESSAGES = 256  # of one C/N0 source in one cycle
_MAX_REQUIRED_REPEATS = 64
# After a timed cycle, this many untimed ones are dropped as duplicates or as missing their time.
_MAX_DROPPED_UNTIMED_CYCLES = 9

_MessageId = tuple[Hashable, int]  # the message type, and its occurrence number in the cycle


class _Cycle:
    __slots__ = (
        "has_emitted_signals",
        "is_corrupt",
        "is_emitted",
        "last_message",
        "message_counts",
        "signal_messages",
        "timestamps",
    )

    def __init__(self, is_corrupt: bool = False) -> None:
        self.timestamps: Timestamps = {}
        self.signal_messages: dict[Cn0Source, list[Any]] = {}
        self.message_counts: dict[Hashable, int] = {}
        self.last_message: _MessageId | None = None
        self.is_corrupt = is_corrupt
        self.is_emitted = self.has_emitted_signals = False


class EpochAssembler:
    """The state that the parsers of all protocols on one port share."""

    def __init__(self) -> None:
        self.receiver: str | None = None
        self.time_resolver = TimeResolver()
        self.agc_merger = AgcMerger()
        self.is_group_incomplete = False  # a GSV or MSM group lacks its last message so far
        self.has_gpsd_signals = False
        self._source_selector = SourceSelector()
        self._phase_gate = PhaseGate()
        self._cycle = _Cycle()
        self._epochs: list[Epoch] = []
        self._position: Position | None = None
        self._is_after_corruption = False  # bytes lost between two cycles may belong to either
        self._untimed_cycles_to_drop = 0
        self._terminator: _MessageId | None = None
        # The terminator is used once it has ended `_required_repeats` cycles.
        self._terminator_repeats, self._required_repeats = 0, 1

    @property
    def source(self) -> Cn0Source | None:
        """The selected C/N0 source."""
        return self._source_selector.source

    @property
    def has_fix(self) -> bool:
        """Whether the pending epoch has a position."""
        return self._position is not None

    def add_timestamp(self, clock: int, time_s: float) -> None:
        """Add a message's time of day or of week, or its Unix time for `HOST_CLOCK`."""
        cycle = self._cycle
        if self.time_resolver.is_new_cycle(cycle.timestamps, clock, time_s):
            self.end_cycle()
        elif cycle.message_counts and not cycle.timestamps and clock != HOST_CLOCK:
            # The preceding messages lost their timestamp, or their cycle began before the log.
            cycle.is_emitted |= (
                self._untimed_cycles_to_drop > 0
                or self.is_group_incomplete
                or not cycle.signal_messages
            )
            self.end_cycle()
        self._cycle.timestamps.setdefault(clock, time_s)

    def mark_missing_timestamp(self, message_type: Hashable) -> None:
        """Record that a message's time field is empty or invalid, as after a receiver reset."""
        if message_type in self._cycle.message_counts:
            self.end_cycle()
        self._untimed_cycles_to_drop = 0

    def get_signal_messages(self, source: Cn0Source) -> list[Any]:
        """Return the messages of `source` in the current cycle."""
        return self._cycle.signal_messages.get(source, [])

    def add_signal_message(self, source: Cn0Source, message: Any) -> None:
        """Store `message`, which is decoded only if `source` is selected."""
        messages = self._cycle.signal_messages.setdefault(source, [])
        if len(messages) < MAX_SIGNAL_MESSAGES:
            messages.append(message)

    def add_fix(self, position: Position | None) -> None:
        """Keep an epoch's first fix. Later ones only supply a missing `sigma_m` or `speed_mps`."""
        first = self._position
        if first is None or position is None:
            self._position = first or position
        elif first.sigma_m is None or first.speed_mps is None:
            self._position = Position(
                first.lat,
                first.lon,
                sigma_m=first.sigma_m or position.sigma_m,
                speed_mps=position.speed_mps if first.speed_mps is None else first.speed_mps,
            )

    def mark_corrupt(self) -> None:
        """Record that bytes were skipped, so that a message of this cycle may be missing."""
        self._cycle.is_corrupt = self._is_after_corruption = True

    def end_message(self, message_type: Hashable, is_last: bool = False) -> None:
        """Complete a message. `is_last` means that a field marks it as the last of its epoch."""
        cycle = self._cycle
        count = cycle.message_counts[message_type] = cycle.message_counts.get(message_type, 0) + 1
        cycle.last_message = message_id = message_type, count
        self._is_after_corruption = False
        # `is_last` alone is not sufficient, because some casters set it in every message.
        if (
            message_id == self._terminator
            and (is_last or self._terminator_repeats >= self._required_repeats)
            and (cycle.timestamps or not self._untimed_cycles_to_drop)
            and not cycle.has_emitted_signals
            and self.source in cycle.signal_messages
        ):
            self._emit_epoch()

    def flush(self) -> None:
        """Emit the pending epoch, unless a message group is incomplete."""
        cycle = self._cycle
        if cycle.message_counts and not cycle.is_emitted and not self.is_group_incomplete:
            self._emit_epoch()

    def close(self) -> None:
        """End the last cycle."""
        self._cycle.is_corrupt = True  # the input may be truncated between two messages
        self.end_cycle()

    def pop_epochs(self) -> list[Epoch]:
        """Remove and return the emitted epochs."""
        epochs, self._epochs = self._epochs, []
        return epochs

    def end_cycle(self) -> None:
        """Emit the cycle's epoch if it is still pending, and update the terminator."""
        cycle = self._cycle
        was_emitted_early = cycle.has_emitted_signals
        if not cycle.message_counts:
            cycle.timestamps.clear()
            return
        # A cycle that `flush` emitted without signals may have received them since.
        is_pending = not cycle.is_emitted or (
            cycle.signal_messages and cycle.timestamps and not was_emitted_early
        )
        if is_pending and (cycle.timestamps or not self._untimed_cycles_to_drop):
            self._emit_epoch()
        if cycle.has_emitted_signals:
            if cycle.last_message == self._terminator:
                self._terminator_repeats += 1
            elif not self.is_group_incomplete and (was_emitted_early or not cycle.is_corrupt):
                if was_emitted_early:
                    self._required_repeats = min(4 * self._required_repeats, _MAX_REQUIRED_REPEATS)
                self._terminator_repeats = 1 if self._terminator is None else 0
                self._terminator = cycle.last_message
        if cycle.timestamps:
            self._untimed_cycles_to_drop = _MAX_DROPPED_UNTIMED_CYCLES
        else:
            self._untimed_cycles_to_drop = max(0, self._untimed_cycles_to_drop - 1)
        self.is_group_incomplete = False
        self._cycle = _Cycle(is_corrupt=self._is_after_corruption)

    def _emit_epoch(self) -> None:
        cycle, resolver = self._cycle, self.time_resolver
        source = signals = time = clock_s = None
        if cycle.signal_messages:
            source = self._source_selector.select_source(cycle.signal_messages, resolver.clock_s)
        if source is not None:
            messages = cycle.signal_messages[source]
            signals = self._phase_gate.apply(source.decode_signals(messages, cycle.is_corrupt))
        cycle.is_emitted, cycle.has_emitted_signals = True, signals is not None
        if cycle.timestamps:
            time = resolver.resolve_time(cycle.timestamps, source.clock if source else None)
            clock_s = resolver.clock_s
        agc, position, self._position = self.agc_merger.pop_readings(signals), self._position, None
        if cycle.timestamps or signals is not None or agc or position:
            self._epochs.append(Epoch(time, signals, agc=agc, position=position, clock_s=clock_s))
