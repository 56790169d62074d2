"""From a method and its stored arrays to a running forecaster."""

from importlib import import_module
from pathlib import Path
from types import ModuleType

import numpy as np
from safetensors.numpy import load_file

from apps.core.errors import InputError
from apps.respiration.science.methods.base import Arrays, Forecaster
from apps.respiration.science.trace import AXIS_COLUMNS
from apps.respiration.science.vocabulary import METHOD_NAMES, Method

PRETRAINED = (Method.DEFAULT, Method.EMBEDDING)


def implementation(method: Method) -> ModuleType:
    """A module with `Forecaster` and `fit`, imported only now because some of them load torch."""
    return import_module(f"apps.respiration.science.methods.{Method(method).value}")


def weights_file(method: Method) -> Path:
    return Path(__file__).parent / "weights" / f"{method}.safetensors"


def shipped_weights(method: Method) -> dict[str, np.ndarray]:
    return load_file(weights_file(method))


def labelled(method: Method, arrays: Arrays) -> dict[str, np.ndarray]:
    contiguous = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    return contiguous | {"method": np.array(list(method.encode()), np.uint8)}


def check_label(method: Method, arrays: Arrays) -> None:
    if "method" not in arrays or arrays["method"].tobytes() != method.encode():
        raise InputError(f"This model does not belong to the method {METHOD_NAMES[method]}.")


def open_forecaster(method: Method, arrays: Arrays | None, axes: int) -> Forecaster:
    if axes not in AXIS_COLUMNS:
        raise InputError("A position has one axis or three.")
    if arrays is not None:
        check_label(method, arrays)
    elif method in PRETRAINED:
        arrays = shipped_weights(method)
    elif method != Method.NO_PREDICTION:
        raise InputError(f"The method {METHOD_NAMES[method]} needs a fitted model.")
    return implementation(method).Forecaster(arrays, axes)
