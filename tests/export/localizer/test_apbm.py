import numpy as np
import torch
from jamedge_export.localizer import apbm
from jamedge_export.localizer.trials import generate_free_space_trial, stack_strongest

torch.set_num_threads(1)


def test_neural_methods_rank_as_in_figure_4():
    rng = np.random.default_rng(0)
    trials = [generate_free_space_trial(rng).add_noise(rng, 0.1) for _ in range(9)]
    xy_m, rss_db = stack_strongest(trials)

    def compute_median_error_m(estimates):
        return np.median(np.hypot(*(estimates - [trial.jammer_m for trial in trials]).T))

    assert compute_median_error_m(apbm.fit_pl_only(xy_m, rss_db, 10)) < 0.3
    assert compute_median_error_m(apbm.fit_apbm(xy_m, rss_db, 10)) < 0.5
    assert compute_median_error_m(apbm.fit_apbm_blind(xy_m, rss_db - 70)) < 1
    assert 1 < compute_median_error_m(apbm.fit_nn_only(xy_m, rss_db)) < 25
