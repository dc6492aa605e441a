"""The public interface of one receiver's pipeline."""

import math
import os
from collections.abc import Callable, Iterable
from datetime import datetime
from typing import TypedDict

from jamedge.core.epoch import Epoch, Position
from jamedge.core.errors import InputError
from jamedge.core.verdict import Event, Verdict
from jamedge.detector.baseline_schema import BaselineSnapshot, ReceiverIdentity
from jamedge.detector.model import Model
from jamedge.formats import Decoder
from jamedge.inference.backend import Backend
from jamedge.monitor.pipeline import Pipeline
from jamedge.monitor.report_builder import ReportBuilder

_IDLE_FLUSH_S = 0.5  # no receiver pauses this long inside an epoch
_IDENTIFICATION_S = 60  # a receiver sends its identity and signal types within this time


class MonitorOptions(TypedDict, total=False):
    """The keyword arguments of `Monitor`, for functions that forward them."""

    model: str | os.PathLike[str] | None
    backend: Backend
    device: str
    position: Position | None
    private: bool
    baseline: bytes | None
    receiver: str | None
    preload: bool
    host_clock: Callable[[], datetime | None] | None


class Monitor:
    """Converts one receiver's bytes or epochs into one verdict per second.

    Apart from loading the model, it does no I/O and starts no threads. Use one for each receiver,
    from one thread at a time.

    Args:
        model: A directory from `jamedge train`. The default is the shipped model.
        backend: What runs the network. "auto" is ONNX Runtime if installed, and otherwise numpy.
        device: The device name in the reports. The hub uses the enrolled name instead.
        position: The antenna's surveyed position.
        private: Coarsen report positions away from jamming. Set it if reports leave the device.
        baseline: Bytes from `save_baseline`. They are discarded if the receiver differs.
        receiver: A name for the receiver, compared with that in `baseline`. The default is the
            model or serial number that the stream gives.
        preload: If False, the network is loaded at the first C/N0 drop. That second is then
            slow, and a clean recording never loads it.
        host_clock: Returns the time for reports while the receiver has no date.

    Raises:
        BaselineError: `baseline` cannot be read.
        InputError: `model`, `backend` or `position` is invalid.
    """

    def __init__(
        self,
        *,
        model: str | os.PathLike[str] | None = None,
        backend: Backend = "auto",
        device: str = "",
        position: Position | None = None,
        private: bool = False,
        baseline: bytes | None = None,
        receiver: str | None = None,
        preload: bool = True,
        host_clock: Callable[[], datetime | None] | None = None,
    ) -> None:
        self._decoder = Decoder()
        self._report_builder = ReportBuilder(device, position, private, host_clock)
        self._pipeline = Pipeline(Model.load(model), backend, self._report_builder, preload)
        self._receiver = receiver
        self._source_format: str | None = None
        self._source_receiver: str | None = None
        self._snapshot = None if baseline is None else BaselineSnapshot.from_bytes(baseline)
        self._idle_s = 0.0
        self._has_bytes = False

    def feed(self, data: bytes) -> list[Verdict]:
        """Decode bytes of any supported stream, split anywhere. Return the completed seconds."""
        if data:
            self._idle_s, self._has_bytes = 0.0, True
        return self.push_block(self._decoder.feed(data))

    def push(self, epoch: Epoch) -> list[Verdict]:
        """Process one epoch from another decoder. Return the completed seconds."""
        return self.push_block((epoch,))

    def push_block(self, epochs: Iterable[Epoch]) -> list[Verdict]:
        """Process several epochs in order. Return the completed seconds."""
        verdicts, pipeline = [], self._pipeline
        for epoch in epochs:
            if self._snapshot and pipeline.last_verdict.elapsed_s < _IDENTIFICATION_S:
                self._restore_baseline(self._snapshot, epoch)
            verdicts += pipeline.process_samples(pipeline.resampler.push(epoch))
        return verdicts

    def tick(self, elapsed_s: float) -> list[Verdict]:
        """Advance time by `elapsed_s`, in which no input arrived. Return the completed seconds."""
        if not 0 <= elapsed_s < math.inf:
            raise InputError(f"tick needs a finite elapsed_s of 0 s or more, not {elapsed_s}")
        self._idle_s += elapsed_s
        verdicts = self.push_block(self._decoder.flush()) if self._idle_s >= _IDLE_FLUSH_S else []
        return verdicts + self._pipeline.process_samples(self._pipeline.resampler.tick(elapsed_s))

    def close(self) -> list[Verdict]:
        """End the input, and return the remaining seconds.

        Raises:
            DecodeError: Bytes were fed, and they contained no C/N0.
        """
        verdicts = self.push_block(self._decoder.close()) if self._has_bytes else []
        return verdicts + self._pipeline.process_samples(self._pipeline.resampler.close())

    def set_host_position(self, position: Position) -> None:
        """Set a fix that does not depend on this receiver, such as a phone's network position."""
        self._report_builder.set_host_position(position)

    def set_source(self, *, format: str | None, receiver: str | None) -> None:
        """Identify the stream that pushed epochs come from, for matching a saved baseline.

        `feed` needs no such call, because it reads both values from the stream.
        """
        self._source_format, self._source_receiver = format, receiver

    @property
    def alarm(self) -> Event | None:
        """The active alarm with its totals so far, or None."""
        return self._pipeline.events.active_alarm

    @property
    def interval_s(self) -> float:
        """The median time between epochs with signal data."""
        return self._pipeline.resampler.interval_s

    @property
    def skipped_bytes(self) -> int:
        """The number of fed bytes that were corrupt or truncated."""
        return self._decoder.skipped_bytes

    def evidence(self) -> set[str]:
        """Return which of "cn0", "phase", "agc" and "jam_flag" the receiver has provided."""
        resampler = self._pipeline.resampler
        provided = {"cn0": bool(resampler.extractor.bands), "phase": resampler.has_phase}
        return {kind for kind in provided if provided[kind]} | resampler.extractor.agc.evidence

    def explain_missing_cn0(self) -> str:
        """Return why the fed bytes have given no C/N0, while `evidence` lacks "cn0"."""
        return self._decoder.explain_missing_cn0()

    def are_reports_final(self, elapsed_s: int) -> bool:
        """Return whether it is certain that no second after `elapsed_s` revises a report."""
        return self._report_builder.are_reports_final(elapsed_s)

    def save_baseline(self) -> bytes:
        """Return the learned reference levels, for the `baseline` argument of a later monitor."""
        extractor, identity = self._pipeline.resampler.extractor, self._identify_receiver()
        if self._snapshot and not extractor.ready_bands:
            return self._snapshot.to_bytes()
        if self._snapshot:
            identity = identity.merge_with(self._snapshot.identity)
        return BaselineSnapshot.capture(identity, extractor, self._pipeline.alarm.bands).to_bytes()

    def reset_baseline(self) -> None:
        """Discard the baseline, as after moving the antenna. The state returns to `starting`."""
        self._snapshot = None
        self._pipeline.reset_baseline()

    def _identify_receiver(self, epoch: Epoch | None = None) -> ReceiverIdentity:
        cn0_tracker = self._pipeline.resampler.extractor.cn0_tracker
        return ReceiverIdentity(
            receiver=self._receiver or self._source_receiver or self._decoder.receiver or "",
            format=self._source_format or self._decoder.format or "",
            signal_types=cn0_tracker.get_signal_types(epoch.signals if epoch else None),
        )

    def _restore_baseline(self, snapshot: BaselineSnapshot, epoch: Epoch) -> None:
        """Apply `snapshot` at the first epoch, and discard it if the receiver proves to differ."""
        resampler = self._pipeline.resampler
        if not self._identify_receiver(epoch).is_compatible_with(snapshot.identity):
            self.reset_baseline()
        elif not resampler.timeline.has_started:
            snapshot.restore_into(resampler.extractor)
            self._pipeline.alarm.bands = snapshot.jammed_bands
