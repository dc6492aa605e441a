"""Selection of the library that runs a network."""

from importlib.util import find_spec
from typing import Literal, get_args

from jamedge.core.errors import InputError

Backend = Literal["auto", "onnx", "numpy"]
BACKENDS: tuple[Backend, ...] = get_args(Backend)


def resolve_backend(backend: Backend) -> Literal["onnx", "numpy"]:
    """Resolve "auto" to ONNX Runtime where it is installed, and to numpy elsewhere."""
    if backend not in BACKENDS:
        raise InputError(f"backend {backend!r} is not one of {', '.join(BACKENDS)}")
    if backend == "auto":
        return "onnx" if find_spec("onnxruntime") else "numpy"
    return backend
