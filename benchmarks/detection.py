"""Every figure of the model card. `python -m benchmarks.detection [--seeds N] [--plot FILE]`.

It runs `jamedge evaluate --cross-validate`, with the recordings that need an adapter and the
checks that are scored by event. Each seed takes about eight minutes of one core.
"""

import argparse
import json
from pathlib import Path

import numpy as np
from jamedge_export.datasets.labels import compute_label_mask
from jamedge_export.datasets.recordings import Recording, load_recordings
from jamedge_export.datasets.trace import Trace
from jamedge_export.detector.train import TrainingConfig, TrainingResult
from jamedge_export.evaluation.evaluator import Evaluator, Results, compute_median_results
from jamedge_export.evaluation.injected_cases import generate_indoor_cases
from jamedge_export.evaluation.paper import ULTRAHACK_FILES
from jamedge_export.evaluation.plots import plot_results
from jamedge_export.evaluation.tables import format_results
from jamedge_export.metrics import DetectionCounts, find_alarms

from benchmarks.data import get_recordings_directory
from benchmarks.jammertest import (
    JAMMER_OFF_LABEL,
    read_agc_driveby,
    read_agc_driveby_labels,
    read_fade_labels,
)
from benchmarks.polito import measure_staircase_rss
from jamedge import Monitor
from jamedge.simulate import jammer
from jamedge.simulate.environment import simulate_open_sky
from jamedge.simulate.inject import compute_coupling_db, inject_jammer

_JAMMERTEST_FILES = ("samsung-driveby.24o", "samsung-driveby.nmea", "ublox-tunnel.ubx.xz")
_LEAD_IN_S = 600
_RESTART_INTERVAL_S, _RESTART_DURATION_S = 4 * 3600, 60


def load_jammed_recordings(jammed_directory: Path) -> list[Recording]:
    names = ["ultrahack", *(f"jammertest/{name}" for name in _JAMMERTEST_FILES)]
    paths = [jammed_directory / name for name in names]
    recordings = load_recordings(paths, jammed_directory / "labels.csv")
    labels = read_agc_driveby_labels(jammed_directory)
    for name, with_agc in ("agc-driveby", False), ("agc-driveby with AGC", True):
        epochs = read_agc_driveby(jammed_directory, with_agc)
        recordings.append(Recording(name=name, source=name, epochs=epochs, labels=labels))
    return recordings


def evaluate_events(
    training: TrainingResult, recordings: list[Recording], jammed_directory: Path
) -> Results:
    """Score the Jammertest recordings by event, and the Ultrahack recordings pooled by second."""
    results: Results = {}
    ultrahack_counts, fade_labels = [], read_fade_labels(jammed_directory)
    for recording in recordings:
        predicted = recording.trace.predict_jammed(training.fitted, training.thresholds)
        utc_s = recording.trace.utc_s
        if recording.name in ULTRAHACK_FILES:
            ultrahack_counts.append(recording.count_detections(predicted))
        elif "driveby" in recording.name:
            fade_masks = [compute_label_mask([label], utc_s, "jammed") for label in fade_labels]
            off_mask = compute_label_mask([JAMMER_OFF_LABEL], utc_s, "clean")
            results[recording.name] = {
                "fades_found": int(sum(predicted[mask].any() for mask in fade_masks)),
                "jammer_off_s_in_alarm": int(predicted[off_mask].sum()),
            }
        elif "tunnel" in recording.name:
            results[recording.name] = {"alarms": len(find_alarms(predicted))}
    return results | {"ultrahack": DetectionCounts.sum_counts(ultrahack_counts).compute_scores()}


def evaluate_indoor_cases(training: TrainingResult, cases: list[tuple[str, Trace]]) -> Results:
    """Return the fraction of cases with a false alarm, and the fraction of seconds in one."""
    predictions = [
        trace.predict_jammed(training.get_scorer(source), training.thresholds)
        for source, trace in cases
    ]
    return {
        "with_an_alarm": np.mean([predicted.any() for predicted in predictions]),
        "seconds": np.hstack(predictions).mean(),
    }


def measure_two_day_recall() -> float:
    """Return the `jammed` fraction of 48 hours of a 10 dB drop, with a restart every 4 hours."""
    rng = np.random.default_rng(0)
    profile_db = np.r_[jammer.generate_off_period(_LEAD_IN_S), jammer.generate_step(48 * 3600, 10)]
    clean = simulate_open_sky(rng, len(profile_db), ["L1"])
    matrix = inject_jammer(rng, clean, profile_db[:, None] + compute_coupling_db(["L1"]))
    baseline, states = None, []
    for start_s in range(0, len(matrix), _RESTART_INTERVAL_S):
        monitor = Monitor(baseline=baseline)
        end_s = min(start_s + _RESTART_INTERVAL_S - _RESTART_DURATION_S, len(matrix))
        epochs = matrix.select_rows(np.arange(start_s, end_s)).to_epochs(start_s)
        states += [verdict.state for verdict in monitor.push_block(epochs)]
        baseline = monitor.save_baseline()
    return states[_LEAD_IN_S:].count("jammed") / len(states[_LEAD_IN_S:])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--plot", type=Path, metavar="FILE")
    args, data_directory = parser.parse_args(), get_recordings_directory()
    jammed_directory = data_directory / "jammed"
    jammed_recordings = load_jammed_recordings(jammed_directory)
    recordings = [*load_recordings([data_directory / "clean"]), *jammed_recordings]
    evaluator = Evaluator(recordings, inject=True, compare=True)
    indoor_cases = list(generate_indoor_cases(evaluator.unlabelled_recordings))
    seed_results = []
    for training in evaluator.train_seeds(TrainingConfig(), args.seeds):
        events = evaluate_events(training, jammed_recordings, jammed_directory)
        events["indoors"] = evaluate_indoor_cases(training, indoor_cases)
        seed_results.append(evaluator.evaluate_training(training) | {"events": events})
    results = compute_median_results(seed_results)
    print(format_results(results), json.dumps(results["events"], indent=1), sep="\n\n")
    print(f"The shipped model, two days of jamming: {measure_two_day_recall():.4%} jammed")
    for with_agc in False, True:
        rss_by_setting = measure_staircase_rss(jammed_directory, with_agc)
        print(f"PoliTo staircase, AGC {with_agc}: {rss_by_setting}")
    if args.plot:
        plot_results(results, args.plot)


if __name__ == "__main__":
    main()
