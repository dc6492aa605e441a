"""Train the default estimator's networks on simulated scenes.

Run `python -m jamedge_export.localizer.train`, and then the same with `--dense`.
"""

import argparse
import json
import warnings
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import islice
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import onnx
import torch
from torch import Tensor
from tqdm import tqdm

from jamedge.localizer.estimators.neural import (
    DENSE_MODEL_PATH,
    MAX_DENSE_SCALE_M,
    MODEL_PATH,
    MODEL_VERSION,
    load_network,
)
from jamedge.localizer.estimators.neural_features import (
    CORE_TOKEN_COUNT,
    FEATURE_COUNT,
    MAX_TOKENS,
    build_network_input,
)
from jamedge.localizer.estimators.numpy_network import MEMBER_COUNT
from jamedge_export.localizer.network import Ensemble, Locator
from jamedge_export.localizer.optimization import DEFAULT_LEARNING_RATE, optimize_parameters
from jamedge_export.localizer.scenes import generate_scenes
from jamedge_export.localizer.stacked_ensemble import StackedEnsemble

_BATCH_TOKEN_COUNT = 6144
_FINE_TUNING_LEARNING_RATE = 1.2e-3


def simulate_dataset(scene_count: int, seed: int, dense: bool = False) -> tuple[Tensor, Tensor]:
    """Return the scenes' zero-padded tokens, and the jammer's position in token units."""
    tokens = np.zeros((scene_count, MAX_TOKENS, FEATURE_COUNT), np.float16)
    truth = np.empty((scene_count, 2), np.float32)
    network_inputs = (
        build_network_input(scene.observations)
        for scene in generate_scenes(np.random.default_rng([seed, 1] if dense else seed))
    )
    selected = (
        network_input
        for network_input in network_inputs
        if not dense or network_input.scale_m < 1.2 * MAX_DENSE_SCALE_M
    )
    for i, network_input in enumerate(
        tqdm(islice(selected, scene_count), "simulating", scene_count, disable=None)
    ):
        tokens[i, : len(network_input.tokens)] = network_input.tokens
        truth[i] = np.clip(-network_input.origin_m / network_input.scale_m, -30, 30)
    return torch.from_numpy(tokens), torch.from_numpy(truth)


def train_locator(
    tokens: Tensor, truth: Tensor, step_count: int, seed: int, pretrained: Locator | None = None
) -> Locator:
    torch.manual_seed(seed)
    network = pretrained or Locator()

    def compute_loss(progress: float) -> Tensor:
        # The first tokens carry most of the information, at a third of the cost.
        if pretrained or progress >= 0.7:
            token_count = MAX_TOKENS
        else:
            token_count = CORE_TOKEN_COUNT if progress < 0.5 else 2 * CORE_TOKEN_COUNT
        rows = torch.randint(len(tokens), (_BATCH_TOKEN_COUNT // token_count,))
        losses = network.compute_loss(tokens[rows, :token_count].float(), truth[rows])
        return losses.mean(0) @ torch.tensor([1, 0.5])

    optimize_parameters(
        network.parameters(),
        compute_loss,
        step_count,
        _FINE_TUNING_LEARNING_RATE if pretrained else DEFAULT_LEARNING_RATE,
    )
    return network.eval()


def _train_member(
    scene_count: int, step_count: int, seed: int, pretrained: Locator | None
) -> Locator:
    torch.set_num_threads(1)
    tokens, truth = simulate_dataset(scene_count, seed, dense=pretrained is not None)
    return train_locator(tokens, truth, step_count, seed, pretrained)


def _load_general_ensemble() -> Ensemble:
    network = Ensemble(Locator() for _ in range(MEMBER_COUNT))
    with np.load(MODEL_PATH.with_suffix(".npz")) as weights:
        network.load_state_dict(
            {name: torch.tensor(weights[name]) for name in network.state_dict()}
        )
    return network


def export_ensemble(network: Ensemble, path: Path, provenance: dict[str, object]) -> None:
    """Write the ONNX file and the weights for numpy, and check that both agree with PyTorch."""
    weights: dict[str, Any] = {
        name: tensor.numpy() for name, tensor in network.half().state_dict().items()
    }
    np.savez(path.with_suffix(".npz"), version=MODEL_VERSION, **weights)
    network.float()
    tokens = simulate_dataset(200, seed=2**31)[0][::10].float()
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # the tracing exporter is deprecated, but needs no extras
        torch.onnx.export(
            StackedEnsemble(network),
            (tokens[:1],),
            path,
            input_names=["tokens"],
            dynamic_axes={"tokens": {1: "witnesses"}},
            opset_version=17,
            dynamo=False,
        )
    graph = onnx.load(path)
    onnx.helper.set_model_props(
        graph, {"version": str(MODEL_VERSION), "provenance": json.dumps(provenance)}
    )
    onnx.save(graph, path)
    for run_network in load_network(path, "onnx"), load_network(path, "numpy"):
        actual = [run_network(scene[scene[:, 3] > 0]) for scene in tokens.numpy()]
        np.testing.assert_allclose(actual, network(tokens).detach(), rtol=1e-3, atol=1e-3)


def main(argv: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--dense", action="store_true", help="fine-tune the general weights")
    parser.add_argument(
        "--scenes", type=int, default=300_000, help="simulated scenes for each member"
    )
    parser.add_argument("--steps", type=int, default=36_000, help="optimizer steps")
    parser.add_argument("--seed", type=int, default=0, help="the random seed")
    parser.add_argument("--out", type=Path, default=MODEL_PATH, help="the output .onnx file")
    if dense := parser.parse_args(argv).dense:
        parser.set_defaults(scenes=100_000, steps=8_000, out=DENSE_MODEL_PATH)
    settings = vars(parser.parse_args(argv))
    path, first_seed = settings.pop("out"), settings["seed"] * MEMBER_COUNT
    train_member = partial(_train_member, settings["scenes"], settings["steps"])
    pretrained_members = _load_general_ensemble() if dense else [None] * MEMBER_COUNT
    with ProcessPoolExecutor(MEMBER_COUNT, get_context("spawn")) as pool:
        network = Ensemble(
            pool.map(train_member, range(first_seed, first_seed + MEMBER_COUNT), pretrained_members)
        )
    export_ensemble(network, path, {"data": "simulation"} | settings)


if __name__ == "__main__":
    main()
