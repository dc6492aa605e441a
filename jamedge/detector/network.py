"""The A-DBiLSTM's two backends. Each maps raw features [window, second, feature] to scores."""

from collections.abc import Callable
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from jamedge.core.errors import InputError
from jamedge.detector.features import WINDOW_S
from jamedge.detector.model import ONNX_FILE, WEIGHTS_FILE, Model
from jamedge.inference.backend import Backend, resolve_backend
from jamedge.inference.onnx_session import open_session

Array = NDArray[np.float32]
Network = Callable[[Array], Array]


def load_network(model: Model, backend: Backend = "auto") -> Network:
    """Load the network of `model`, or raise `InputError`."""
    onnx = resolve_backend(backend) == "onnx"
    path = model.directory / (ONNX_FILE if onnx else WEIGHTS_FILE)
    try:
        network = _load_onnx_network(path.read_bytes()) if onnx else NumpyNetwork(model, path)
        # This checks the file against the settings, and makes the slow first call early.
        network(np.zeros((1, WINDOW_S, len(model.features)), np.float32))
        return network
    except InputError:
        raise
    except Exception as error:  # ONNX Runtime's and zipfile's errors share no other base
        raise InputError(f"cannot load {path}: {str(error).splitlines()[0]}") from error


@lru_cache(maxsize=4)  # a session holds no state, so all the monitors in a process share it
def _load_onnx_network(graph: bytes) -> Network:
    session = open_session(graph)
    return lambda windows: session.run(["p_jam"], {"features": windows})[0]


class NumpyNetwork:
    """The same forward pass, for boards and phones that have no ONNX Runtime."""

    def __init__(self, model: Model, weights: Path) -> None:
        with np.load(weights) as stored:
            self._weights: dict[str, Array] = dict(stored)
        self._mean = np.array(model.mean, np.float32)
        self._scale = np.array(model.scale, np.float32)
        self._encoder = _BiLstm(self._weights, "encoder")
        self._decoder = _BiLstm(self._weights, "decoder")

    def __call__(self, windows: Array) -> Array:
        weights = self._weights
        steps = self._encoder((np.arcsinh(windows.swapaxes(0, 1)) - self._mean) / self._scale)
        hidden = np.concatenate([steps[:, 0], steps[::-1, 1]], axis=2)
        query = hidden[-1] @ weights["query.weight"].T + weights["query.bias"]
        energy = np.exp(np.tanh(hidden @ weights["key.weight"].T + query) @ weights["v.weight"].T)
        last = self._decoder(hidden * (energy / energy.mean(axis=0)))[-1]
        logit = np.concatenate(last, axis=1) @ weights["out.weight"][0] + weights["out.bias"]
        scores: Array = 0.5 + 0.5 * np.tanh(logit / 2)
        return scores


class _BiLstm:
    """Both directions step together, and one tanh serves all gates: sigmoid(x) is tanh(x/2)."""

    def __init__(self, weights: dict[str, Array], name: str) -> None:
        def stack_directions(kind: str) -> Array:  # PyTorch's gates are input, forget, cell, output
            pair = np.stack([weights[f"{name}.{kind}_l0{suffix}"].T for suffix in ("", "_reverse")])
            input_gate, forget_gate, cell, output = np.split(pair, 4, axis=-1)
            return np.concatenate([input_gate / 2, forget_gate / 2, output / 2, cell], axis=-1)

        self._input, self._recurrent = stack_directions("weight_ih"), stack_directions("weight_hh")
        self._bias = (stack_directions("bias_ih") + stack_directions("bias_hh"))[:, None]

    def __call__(self, sequence: Array) -> Array:
        """[second, window, input] to [step, direction, window, hidden]."""
        size = self._recurrent.shape[1]
        input_terms = np.stack([sequence, sequence[::-1]], axis=1) @ self._input + self._bias
        steps = np.empty((*input_terms.shape[:3], size), np.float32)
        hidden = cell = np.zeros_like(steps[0])
        half = np.float32(0.5)
        for step, gates in enumerate(input_terms):
            gates += hidden @ self._recurrent
            np.tanh(gates, out=gates)
            sigmoids = gates * half + half
            cell = (
                sigmoids[..., size : 2 * size] * cell
                + sigmoids[..., :size] * gates[..., 3 * size :]
            )
            hidden = np.multiply(sigmoids[..., 2 * size : 3 * size], np.tanh(cell), out=steps[step])
        return steps
