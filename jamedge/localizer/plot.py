"""A plot of the reports, each estimate and its region. Requires the `plot` extra."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jamedge.core.errors import InputError
from jamedge.localizer.inputs.columns import ReportColumns
from jamedge.localizer.inputs.local_frame import LocalFrame
from jamedge.localizer.jammers import Jammer

MAX_GROUPS = 12
_MAX_MARKERS = 20_000
_ESTIMATE_COLOUR = "#d6134a"


class PlotGroup(NamedTuple):
    title: str
    columns: ReportColumns
    jammers: list[Jammer]


def save_plot(path: Path, groups: Sequence[PlotGroup]) -> None:
    """Write two panels for each group: all its reports, and a close-up of its first jammer."""
    figure = Figure((11, 4.8 * len(groups)), layout="constrained")
    if path.suffix[1:].lower() not in figure.canvas.get_supported_filetypes():
        raise InputError(f"{path}: the plot's file name must end in .png, .svg or .pdf")
    for group, (overview, close_up) in zip(
        groups, figure.subplots(len(groups), 2, squeeze=False), strict=True
    ):
        estimate = group.jammers[0].estimate
        overview.set_title(
            f"{group.title} {estimate.message}".strip(), parse_math=False, fontsize=10, wrap=True
        )
        if not len(group.columns):
            continue
        frame = _select_frame(group.columns, group.jammers[0])
        for panel in overview, close_up:
            _draw_panel(panel, frame, group.columns, group.jammers)
        figure.colorbar(close_up.collections[1], label="rss_db")
        overview.legend(loc="upper left", fontsize=8)
        if estimate.point and estimate.radius95_m:
            x, y = frame.to_metres(np.array(estimate.point))
            margin_m = max(3 * estimate.radius95_m, 30)
            close_up.set(
                xlim=(x - margin_m, x + margin_m),
                ylim=(y - margin_m, y + margin_m),
                adjustable="box",
            )
            close_up.set_title(f"95% within {estimate.radius95_m:.3g} m", fontsize=10)
    figure.savefig(path, dpi=100)


def _select_frame(columns: ReportColumns, jammer: Jammer) -> LocalFrame:
    """Return the input's own frame if it is in metres, or else one centred on the estimate."""
    if not columns.geographic:
        return LocalFrame(geographic=False, origin=(0.0, 0.0))
    point = jammer.estimate.point
    return LocalFrame(geographic=True, origin=point) if point else LocalFrame.from_columns(columns)


def _draw_panel(
    axes: Axes, frame: LocalFrame, columns: ReportColumns, jammers: Sequence[Jammer]
) -> None:
    if jammers[0].band:
        columns = columns[columns.band == jammers[0].band]
    order = np.argsort(columns.rss_db)  # the strongest are drawn last, and are never subsampled
    stride = len(order) // _MAX_MARKERS + 1
    shown = columns[np.concatenate([order[:-2000:stride], order[-2000:]])]
    (x, y), detected = frame.to_metres(shown.position).T, shown.detected
    size = float(np.clip(8000 / len(shown), 6, 50))
    axes.scatter(x[~detected], y[~detected], s=size / 2, c="0.75", lw=0, label="non-detection")
    axes.scatter(
        x[detected], y[detected], s=size, c=shown.rss_db[detected], lw=0, label="detection"
    )
    for i, jammer in enumerate(jammer for jammer in jammers if jammer.estimate.point):
        estimate = jammer.estimate
        label_prefix = "_" * (i > 0)  # matplotlib omits such labels from the legend
        for points, style, label in (
            ([fix.point for _, fix in jammer.track], ".--", "track"),
            (estimate.region, "-", "95% region"),
            (estimate.mirrors, "x", "either side"),
            ([estimate.point], "*", "estimate"),
        ):
            if points:
                size = 14 if style == "*" else 7
                xy_m = frame.to_metres(np.array(points))
                axes.plot(*xy_m.T, style, c=_ESTIMATE_COLOUR, ms=size, label=label_prefix + label)
    lon, lat = frame.origin
    labels = (
        (f"metres east of {lon:.5f}°", f"metres north of {lat:.5f}°")
        if frame.geographic
        else ("x_m", "y_m")
    )
    axes.set(xlabel=labels[0], ylabel=labels[1], aspect="equal", adjustable="datalim")
