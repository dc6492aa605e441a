"""Draw one receiver's verdicts (extra `plot`)."""

import os
from collections.abc import Iterable
from datetime import timedelta
from itertools import groupby
from typing import Any

from jamedge.core.errors import InputError, require_extra
from jamedge.core.verdict import Verdict

with require_extra("plot"):
    from matplotlib.dates import AutoDateLocator, ConciseDateFormatter
    from matplotlib.figure import Figure

_COLOURS = {"jammed": "#f2a7a0", "degraded": "#f7dd9c", "no_signal": "#cfd3d8"}


def plot_verdicts(
    verdicts: Iterable[Verdict], path: str | os.PathLike[str], title: str = ""
) -> None:
    """Write a plot of the C/N0 drop, the network's score and the states to `path`."""
    seconds = list(verdicts)
    last_dated = next((verdict for verdict in reversed(seconds) if verdict.time), None)

    def to_axis_time(
        elapsed_s: float,
    ) -> Any:  # elapsed time, because the date may come late or step
        if last_dated is None or last_dated.time is None:
            return elapsed_s
        return last_dated.time + timedelta(seconds=elapsed_s - last_dated.elapsed_s)

    figure = Figure(figsize=(11, 4.5), layout="constrained")
    drop_axes, score_axes = figure.subplots(2, sharex=True, height_ratios=[2, 1])
    times = [to_axis_time(verdict.elapsed_s) for verdict in seconds]
    drop_axes.plot(times, [verdict.drop_db for verdict in seconds], color="#1d3557", linewidth=1)
    score_axes.plot(times, [verdict.p_jam for verdict in seconds], color="#1d3557", linewidth=1)
    legend = {}
    for state, group in groupby(seconds, key=lambda verdict: verdict.state):
        if state in _COLOURS:
            run = list(group)
            span = to_axis_time(run[0].elapsed_s - 0.5), to_axis_time(run[-1].elapsed_s + 0.5)
            for axes in drop_axes, score_axes:
                legend[state] = axes.axvspan(*span, color=_COLOURS[state], linewidth=0)
    if legend:
        figure.legend(legend.values(), legend, loc="outside upper right", ncols=3, frameon=False)
    drop_axes.set_title(title, loc="left", parse_math=False)
    drop_axes.set_ylabel("C/N0 drop (dB)")
    score_axes.set(
        ylabel="p_jam", ylim=(-0.05, 1.05), xlabel="UTC" if last_dated else "elapsed (s)"
    )
    if last_dated:
        score_axes.xaxis.set_major_formatter(ConciseDateFormatter(AutoDateLocator()))  # type: ignore[no-untyped-call]
    try:
        figure.savefig(path, dpi=130)
    except ValueError as error:
        raise InputError(f"cannot write {path}: {error}") from error
