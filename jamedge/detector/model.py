"""The model directory: `model.json`, `model.onnx` and `weights.npz`."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from jamedge.core.errors import InputError, NewerVersionError
from jamedge.detector.alarm import Thresholds
from jamedge.detector.features import FEATURES

MODEL_VERSION = 1
DEFAULT_MODEL_DIRECTORY = Path(__file__).with_name("default_model")
SETTINGS_FILE, ONNX_FILE, WEIGHTS_FILE = "model.json", "model.onnx", "weights.npz"


class Model(NamedTuple):
    """The content of `model.json`, and the directory that holds it."""

    directory: Path
    features: tuple[str, ...]
    mean: list[float]  # of each feature's asinh, over the training set
    scale: list[float]
    thresholds: Thresholds
    provenance: dict[str, Any]

    @classmethod
    def load(cls, directory: str | os.PathLike[str] | None = None) -> "Model":
        """Read the settings in `directory`, or by default those of the shipped model."""
        directory = DEFAULT_MODEL_DIRECTORY if directory is None else Path(directory)
        try:
            settings = json.loads((directory / SETTINGS_FILE).read_bytes())
            if settings["version"] != MODEL_VERSION:
                cause = f"its version is {settings['version']}; upgrade jamedge"
                raise NewerVersionError(f"model {directory}: {cause}")
            if unknown := set(settings["features"]) - set(FEATURES):
                raise ValueError(f"it needs the unknown feature {min(unknown)!r}")
            thresholds = settings["thresholds"]
            return cls(
                directory,
                tuple(settings["features"]),
                settings["scaling"]["mean"],
                settings["scaling"]["scale"],
                Thresholds(float(thresholds["on"]), float(thresholds["off"])),
                settings["provenance"],
            )
        except NewerVersionError:
            raise
        except KeyError as error:
            raise InputError(f"{directory / SETTINGS_FILE} has no {error}") from error
        except (OSError, ValueError, TypeError) as error:
            raise InputError(f"{directory} is not a usable model directory: {error}") from error

    def save(self) -> None:
        settings = {
            "version": MODEL_VERSION,
            "features": self.features,
            "scaling": {"mean": self.mean, "scale": self.scale},
            "thresholds": self.thresholds._asdict(),
            "provenance": self.provenance,
        }
        (self.directory / SETTINGS_FILE).write_text(json.dumps(settings, indent=1) + "\n")
