"""Evaluation of a model directory, or of the training procedure by cross-validation."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from sklearn.metrics import roc_auc_score, roc_curve
from tqdm import tqdm

from jamedge.core.errors import InputError
from jamedge.detector.alarm import Thresholds
from jamedge.detector.features import FEATURES
from jamedge.detector.model import Model
from jamedge.detector.network import Array, load_network
from jamedge.simulate.recording_matrix import Floats
from jamedge_export.datasets.recordings import Recording
from jamedge_export.datasets.trace import Scorer
from jamedge_export.detector.calibration import Predictor, create_predictor, find_lowest_threshold
from jamedge_export.detector.cross_validation import fit_held_out_scorers, split_sources
from jamedge_export.detector.train import TrainingConfig, TrainingResult, train_detector
from jamedge_export.evaluation.injected_cases import InjectedCase, generate_injected_cases
from jamedge_export.evaluation.reference_detectors import (
    RULE_THRESHOLDS_DB,
    TREE_THRESHOLDS,
    compute_rule_scores,
    fit_boosted_trees,
)
from jamedge_export.metrics import DetectionCounts, Mask

Results = dict[str, Any]  # nested, with the keys of `evaluate --json`
MODEL_NAME = "A-DBiLSTM"
_ROC_FALSE_POSITIVE_RATES = np.geomspace(1e-5, 1, 51)


class Evaluator:
    """Scores models on a set of recordings, and computes the model-independent inputs once.

    Args:
        recordings: The test set.
        inject: Also score jammers injected into the clean sources.
        compare: Also score the reference detectors.
    """

    def __init__(self, recordings: Sequence[Recording], inject: bool, compare: bool) -> None:
        self._recordings = recordings
        self.unlabelled_recordings = [recording for recording in recordings if not recording.labels]
        self._injected_cases: list[InjectedCase] = []
        self._rule_scores: list[dict[str, Floats]] = []
        if inject:
            cases = generate_injected_cases(self.unlabelled_recordings or recordings)
            progress = tqdm(cases, desc="injecting tests", unit="case", disable=None)
            self._injected_cases = list(progress)
        if compare:
            self._rule_scores = [compute_rule_scores(recording) for recording in recordings]

    def evaluate_model(self, model: Model) -> Results:
        """Score every source with an exported model."""
        network = load_network(model)
        feature_indices = [FEATURES.index(name) for name in model.features]

        def score_windows(windows: Array) -> Array:
            return network(windows.take(feature_indices, axis=2))

        return self._evaluate_scorers(lambda _: score_windows, model.thresholds)

    def train_seeds(self, config: TrainingConfig, seed_count: int) -> Iterable[TrainingResult]:
        """Train once per seed on the unlabelled recordings, so the labelled ones are held out."""
        if not split_sources(self.unlabelled_recordings, config.folds):
            raise InputError("cross-validation needs 5 unlabelled hours from 2 or more sources")
        for seed in range(config.seed, config.seed + seed_count):
            yield train_detector(self.unlabelled_recordings, replace(config, seed=seed))

    def evaluate_training(self, training: TrainingResult) -> Results:
        """Score each source with a network that was fitted without it."""
        results = self._evaluate_scorers(training.get_scorer, training.thresholds)
        if self._rule_scores:
            feature_indices = training.fitted.feature_indices
            fit_trees = partial(fit_boosted_trees, feature_indices=feature_indices, seed=0)
            held_out_trees = fit_held_out_scorers(training.examples, training.folds, fit_trees)
            final_trees = fit_trees(training.examples)
            predictor = create_predictor(
                self._recordings, lambda source: held_out_trees.get(source, final_trees)
            )
            results["peers"]["boosted trees"] = self._evaluate_reference(
                predictor, TREE_THRESHOLDS, results["peers"][MODEL_NAME]
            )
        return results

    def _evaluate_scorers(
        self, get_scorer: Callable[[str], Scorer], thresholds: Thresholds
    ) -> Results:
        groups: dict[tuple[str, str], list[DetectionCounts]] = defaultdict(list)
        p_jam = []
        for recording in self._recordings:
            trace = recording.trace
            scores = trace.score_candidates(get_scorer(recording.source))
            p_jam.append(trace.compute_max_per_second(scores))
            counts = recording.count_detections(trace.predict_from_scores(scores, thresholds))
            groups["total", "all"].append(counts)
            groups["total", "labelled" if recording.labels else "unlabelled"].append(counts)
            groups["by_scene", "labelled" if recording.labels else recording.scene].append(counts)
            groups["by_source", recording.source].append(counts)
        results: Results = {"threshold": thresholds.on}
        for (table, name), parts in sorted(groups.items()):
            results.setdefault(table, {})[name] = _compute_pooled_scores(parts)
        results["roc"] = self._compute_roc(np.concatenate(p_jam))
        results["injected"] = self._evaluate_injected_cases(get_scorer, thresholds)
        results["peers"] = self._evaluate_rules(results["total"]["all"])
        return results

    def _evaluate_injected_cases(
        self, get_scorer: Callable[[str], Scorer], thresholds: Thresholds
    ) -> Results:
        """Return the scores by the jammer's kind and depth."""
        groups: dict[str, dict[str, list[DetectionCounts]]] = defaultdict(lambda: defaultdict(list))
        for case in self._injected_cases:
            predicted = case.trace.predict_jammed(get_scorer(case.source), thresholds)
            scored = np.ones_like(predicted)
            counts = DetectionCounts.from_predictions(predicted, case.jammed, scored)
            groups[case.kind][f"{case.depth_db:g}"].append(counts)
        return {
            kind: {depth: _compute_pooled_scores(parts) for depth, parts in by_depth.items()}
            for kind, by_depth in groups.items()
        }

    def _evaluate_rules(self, model_scores: Results) -> Results:
        if not self._rule_scores:
            return {}
        results = {MODEL_NAME: model_scores}
        for name in self._rule_scores[0]:
            predictor = partial(self._predict_by_rule, name)
            results[name] = self._evaluate_reference(predictor, RULE_THRESHOLDS_DB, model_scores)
        return results

    def _predict_by_rule(self, name: str, recording_index: int, threshold_db: float) -> Mask:
        return self._rule_scores[recording_index][name] >= threshold_db

    def _evaluate_reference(
        self, predictor: Predictor, thresholds: Sequence[float], model_scores: Results
    ) -> Results:
        """Return the scores at the lowest threshold with no more false alarms than the model."""
        max_rate = model_scores["false_alarms_per_hour"] or 0.0
        _, counts = find_lowest_threshold(self._recordings, predictor, thresholds, max_rate)
        return counts.compute_scores()

    def _compute_roc(self, p_jam: Floats) -> Results:
        """Return the ROC of the network's output, over the scored seconds that have an epoch."""
        recordings = self._recordings
        jammed = np.concatenate([recording.ground_truth.jammed for recording in recordings])
        included = np.concatenate([recording.ground_truth.scored for recording in recordings])
        included &= np.concatenate([recording.trace.measured_mask for recording in recordings])
        jammed, p_jam = jammed[included], p_jam[included]
        if jammed.all() or not jammed.any():
            return {}
        false_positive_rate, true_positive_rate, _ = roc_curve(jammed, p_jam)
        resampled = np.interp(_ROC_FALSE_POSITIVE_RATES, false_positive_rate, true_positive_rate)
        return {
            "area": float(roc_auc_score(jammed, p_jam)),
            "false_share": _ROC_FALSE_POSITIVE_RATES.tolist(),
            "true_share": resampled.tolist(),
        }


def compute_median_results(results: Sequence[Any]) -> Any:
    """Return the median of each value over nested results of several seeds, ignoring None."""
    if isinstance(results[0], dict):
        return {key: compute_median_results([seed[key] for seed in results]) for key in results[0]}
    values = [value for value in results if value is not None]
    return np.median(values, axis=0).tolist() if values else None


def _compute_pooled_scores(parts: Iterable[DetectionCounts]) -> Results:
    return DetectionCounts.sum_counts(parts).compute_scores()
