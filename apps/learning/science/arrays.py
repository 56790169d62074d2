"""Dataclasses of numbers to and from the flat, named arrays in which models are stored."""

from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from typing import Any, TypeVar, get_type_hints

import numpy as np

Model = TypeVar("Model")


def to_arrays(model: Any, prefix: str = "") -> dict[str, np.ndarray]:
    arrays = {}
    for field in fields(model):
        value = getattr(model, field.name)
        if is_dataclass(value):
            arrays.update(to_arrays(value, f"{prefix}{field.name}."))
        else:
            arrays[prefix + field.name] = np.ascontiguousarray(np.int64(value) if isinstance(value, bool) else value)
    return arrays


def from_arrays(kind: type[Model], arrays: Mapping[str, np.ndarray], prefix: str = "") -> Model:
    values: dict[str, Any] = {}
    for name, hint in get_type_hints(kind).items():
        if hint in (bool, int, float):
            values[name] = hint(arrays[prefix + name].item())
        elif hint is np.ndarray:
            values[name] = arrays[prefix + name]
        else:
            values[name] = from_arrays(hint, arrays, f"{prefix}{name}.")
    return kind(**values)
