"""Results as Markdown tables, with aligned columns for a terminal."""

from collections.abc import Sequence
from typing import Any

PREDICTION_TITLES = ("predicted jammed", "predicted not jammed")
_SCORE_COLUMNS = {  # the title and the format of each score
    "hours": ("hours", "{:.2f}"),
    "accuracy": ("accuracy", "{:.2%}"),
    "accuracy_off_edges": ("off edges", "{:.2%}"),
    "precision": ("precision", "{:.3f}"),
    "recall": ("recall", "{:.3f}"),
    "f1": ("F1", "{:.3f}"),
    "events_found": ("found", "{:.0f}"),
    "events": ("of", "{:.0f}"),
    "median_delay_s": ("delay s", "{:.1f}"),
    "false_alarms_per_hour": ("false/h", "{:.2f}"),
    "clean_share_in_alarm": ("clean in alarm", "{:.2%}"),
}
_INJECTED_KEYS = "events_found", "events", "recall", "median_delay_s", "false_alarms_per_hour"


def format_table(header: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    """Return a Markdown table whose cells are padded to their column's width."""
    widths = [max(map(len, column)) for column in zip(header, *rows, strict=True)]
    lines = [header, ["-" * width for width in widths], *rows]
    return "\n".join("| " + " | ".join(map(str.ljust, line, widths)) + " |" for line in lines)


def format_results(results: dict[str, Any]) -> str:
    """Return the text output of `jamedge evaluate`."""
    overall = results["total"]["all"]
    confusion_matrix = [
        ["jammed", f"{overall['true_positive']:.0f}", f"{overall['false_negative']:.0f}"],
        ["not jammed", f"{overall['false_positive']:.0f}", f"{overall['true_negative']:.0f}"],
    ]
    sections = [
        _format_score_table("recordings", results["total"]),
        format_table(["seconds", *PREDICTION_TITLES], confusion_matrix),
        _format_score_table("scene", results["by_scene"]),
        _format_score_table("source", results["by_source"]),
    ]
    if results["roc"]:
        sections.append(f"Area under the network's ROC: {results['roc']['area']:.4f}")
    if results["peers"]:
        sections.append(_format_score_table("at the same false-alarm rate", results["peers"]))
    if results["injected"]:
        scores_by_case = {
            f"{kind}, {depth_db} dB": scores
            for kind, by_depth in results["injected"].items()
            for depth_db, scores in by_depth.items()
        }
        sections.append(_format_score_table("injected", scores_by_case, _INJECTED_KEYS))
    return "\n\n".join(sections)


def _format_score_table(
    title: str,
    scores_by_name: dict[str, dict[str, Any]],
    keys: Sequence[str] = tuple(_SCORE_COLUMNS),
) -> str:
    rows = [
        [name, *(_format_score(key, scores[key]) for key in keys)]
        for name, scores in scores_by_name.items()
    ]
    return format_table([title, *(_SCORE_COLUMNS[key][0] for key in keys)], rows)


def _format_score(key: str, value: float | None) -> str:
    return "" if value is None else _SCORE_COLUMNS[key][1].format(value)
