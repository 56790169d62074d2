"""The latest position stands for the future one."""

from collections.abc import Sequence

import numpy as np

from apps.core.progress import Progress
from apps.respiration.science.history import History
from apps.respiration.science.horizons import KNOTS_S
from apps.respiration.science.methods.base import Arrays
from apps.respiration.science.trace import Trace


class Forecaster:
    def __init__(self, arrays: Arrays, axes: int) -> None:
        self._stillness = np.zeros((axes, len(KNOTS_S)))

    def path(self, history: History) -> np.ndarray:
        return self._stillness


def fit(traces: Sequence[Trace], base: Arrays | None, seed: int, progress: Progress) -> dict[str, np.ndarray]:
    return {}
