"""What goes into a reader, and what comes out."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import numpy as np

from apps.core.errors import InputError
from apps.imaging.science.volume import Volume

Source = tuple[str, Callable[[], bytes]]
"""A path in the upload, and a function that fetches its bytes. It may raise InputError, and may be called twice."""


@dataclass(frozen=True, slots=True)
class Image:
    volume: Volume
    modality: str
    """MR, CT or OT."""
    description: str
    paths: list[str]
    notes: list[str]
    """What was changed on the way in."""
    header: dict[str, Any]
    """Safe for JSON. What is unknown is left out, except `weighting` and `distortion_corrected`."""


@dataclass(frozen=True, slots=True)
class Refusal:
    file: str
    """For a series, its first file."""
    reason: str


@contextmanager
def parsing(kind: str) -> Iterator[None]:
    """The libraries raise errors of every type on damaged files. Fetch outside: a storage fault is no refusal."""
    try:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            yield
    except InputError:
        raise
    except Exception as error:
        detail = " ".join(ascii(str(error))[1:-1].split())[:160]
        raise InputError(f"The {kind} data is damaged or of an unsupported kind ({detail}).") from error
