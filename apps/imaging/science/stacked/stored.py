"""Checks on a model's arrays, which may come from an imported file."""

import numpy as np

from apps.core.errors import InputError
from apps.imaging.science.method import Arrays

LARGEST_VALUE = 1e7


def require(condition: bool | np.bool_, name: str) -> None:
    if not condition:
        raise InputError(f"This is not a usable stacked model: its array '{name}' is missing or damaged.")


def checked(arrays: Arrays, name: str, dtype: type, *shape: int | range) -> np.ndarray:
    """The named array, if it has this type, moderate values, and each length as given or in the given range."""
    require(name in arrays and arrays[name].dtype == dtype and arrays[name].ndim == len(shape), name)
    array = arrays[name]
    for length, allowed in zip(array.shape, shape, strict=True):
        require(length in allowed if isinstance(allowed, range) else length == allowed, name)
    require((np.abs(array) <= LARGEST_VALUE).all(), name)
    return array
