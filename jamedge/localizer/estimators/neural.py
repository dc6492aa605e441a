"""The neural estimator, for many observations among buildings, on ONNX Runtime or numpy."""

from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np

from jamedge.core.errors import InputError, NewerVersionError
from jamedge.inference.backend import Backend, resolve_backend
from jamedge.inference.onnx_session import open_session
from jamedge.localizer.array_types import Floats
from jamedge.localizer.estimators.neural_features import NetworkInput
from jamedge.localizer.estimators.numpy_network import NumpyNetwork
from jamedge.localizer.estimators.posterior import Posterior, generate_normal_points

MODEL_DIRECTORY = Path(__file__).parents[1] / "models"
MODEL_PATH = MODEL_DIRECTORY / "locator.onnx"  # a .npz of the same name has the same weights
# The same networks, fine-tuned on observations so dense that walls and position errors dominate.
DENSE_MODEL_PATH = MODEL_PATH.with_stem("locator-dense")
MAX_DENSE_SCALE_M = 30.0  # of `NetworkInput.scale_m`; about one observation in 300 m²
MODEL_VERSION = 3
_POINTS_PER_COMPONENT = 64
# Over long distances the public measurements have more shadowing than the simulation, so the
# posterior is widened by a factor that is interpolated from its radius.
_INFLATION_RADII_M, _INFLATION_FACTORS = (25.0, 70.0), (1.0, 1.3)

# Maps a scene's tokens to a Gaussian mixture, with one component in each row: weight, x, y, sigma,
# a, b. Each ensemble member's weights sum to 1. A component is a standard normal multiplied by
# sigma * [[1 + a, b], [b, 1 - a]].
Network = Callable[[Floats], Floats]


def load_network(path: Path, backend: Backend) -> Network:
    if resolve_backend(backend) == "numpy":
        with np.load(path.with_suffix(".npz")) as weights:
            _validate_version(path, int(weights["version"]))
            return NumpyNetwork(weights)
    session = open_session(path)
    _validate_version(path, int(session.get_modelmeta().custom_metadata_map["version"]))
    return lambda tokens: session.run(None, {"tokens": tokens[None]})[0][0]


def _validate_version(path: Path, version: int) -> None:
    if version != MODEL_VERSION:
        error_type = NewerVersionError if version > MODEL_VERSION else InputError
        raise error_type(f"{path} has version {version}, and this jamedge reads {MODEL_VERSION}")


@cache
def _load_cached_network(path: Path) -> Network:
    return load_network(path, "auto")


def infer_posterior(network_input: NetworkInput) -> Posterior:
    is_dense = network_input.scale_m < MAX_DENSE_SCALE_M
    network = _load_cached_network(DENSE_MODEL_PATH if is_dense else MODEL_PATH)
    mixture = network(network_input.tokens).astype(float)
    weight, x, y, sigma, a, b = mixture.T[..., None]
    east, north = generate_normal_points(_POINTS_PER_COMPONENT).T
    points = [x + sigma * (east + a * east + b * north), y + sigma * (north + b * east - a * north)]
    points_m = np.reshape(points, (2, -1)).T * network_input.scale_m + network_input.origin_m
    posterior = Posterior.from_points(points_m, weight.repeat(_POINTS_PER_COMPONENT))
    factor = np.interp(posterior.radius95_m, _INFLATION_RADII_M, _INFLATION_FACTORS)
    return posterior.scale_spread(float(factor))
