"""Results as one figure."""

from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jamedge_export.evaluation.tables import PREDICTION_TITLES


def plot_results(results: dict[str, Any], path: Path) -> None:
    """Save the figure at `path`, in the format of its suffix."""
    panels = [_plot_confusion_matrix, _plot_false_alarms]
    panels += [_plot_roc] * bool(results["roc"]) + [_plot_detection_by_depth] * bool(
        results["injected"]
    )
    row_count = (len(panels) + 1) // 2
    figure = Figure(figsize=(11, 4 * row_count), layout="constrained")
    for index, plot_panel in enumerate(panels):
        plot_panel(figure.add_subplot(row_count, 2, index + 1), results)
    figure.savefig(path, dpi=100)


def _plot_confusion_matrix(axes: Axes, results: dict[str, Any]) -> None:
    keys = ["true_positive", "false_negative", "false_positive", "true_negative"]
    counts = np.reshape([results["total"]["all"][key] for key in keys], (2, 2))
    fractions = counts / counts.sum(axis=1, keepdims=True).clip(1)
    axes.imshow(fractions, cmap="Blues", vmin=0, vmax=1.8, aspect="auto")
    for (row, column), count in np.ndenumerate(counts):
        axes.text(
            column, row, f"{count:,.0f} s\n{fractions[row, column]:.1%}", ha="center", va="center"
        )
    axes.set_xticks([0, 1], PREDICTION_TITLES)
    axes.set_yticks([0, 1], ["jammed", "not jammed"])
    axes.set_title("Confusion matrix")


def _plot_false_alarms(axes: Axes, results: dict[str, Any]) -> None:
    scenes = results["by_scene"]
    names = [f"{name} ({scores['hours']:.1f} h)" for name, scores in scenes.items()]
    axes.barh(names, [scores["false_alarms_per_hour"] or 0 for scores in scenes.values()])
    axes.set(title="False alarms per hour, by scene", xlim=(0, None))


def _plot_roc(axes: Axes, results: dict[str, Any]) -> None:
    roc = results["roc"]
    axes.semilogx(roc["false_share"], roc["true_share"])
    axes.set(xlabel="false positive rate", ylabel="true positive rate", ylim=(0, 1.02))
    axes.set_title(f"ROC of the network (area {roc['area']:.3f})")
    axes.grid(alpha=0.3)


def _plot_detection_by_depth(axes: Axes, results: dict[str, Any]) -> None:
    for kind, by_depth in results["injected"].items():
        if len(by_depth) > 2:
            detected_fractions = [
                scores["events_found"] / scores["events"] for scores in by_depth.values()
            ]
            axes.plot([float(depth) for depth in by_depth], detected_fractions, "o-", label=kind)
    axes.set(xlabel="peak C/N0 drop (dB)", ylabel="fraction detected", ylim=(0, 1.02))
    axes.set_title("Injected jammers")
    axes.legend(loc="lower right")
    axes.grid(alpha=0.3)
