import numpy as np
from jamedge_export.detector.cross_validation import fit_held_out_scorers
from jamedge_export.detector.examples import Examples


def test_scorer_of_a_source_is_fitted_without_its_fold():
    examples = Examples(
        windows=np.zeros((6, 1, 1)),
        jammed=np.zeros(6, bool),
        weights=np.ones(6),
        sources=np.array(list("aabbcc")),
    )
    folds = [["a", "c"], ["b"]]
    training_sources = fit_held_out_scorers(examples, folds, lambda subset: set(subset.sources))
    assert training_sources == {"a": {"b"}, "c": {"b"}, "b": {"a", "c"}}
