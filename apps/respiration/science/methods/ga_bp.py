"""Huang et al.'s 3-6-1 network, with starting weights from the adaptive genetic algorithm."""

from collections.abc import Sequence

import numpy as np

from apps.core.progress import Progress
from apps.learning.science.genetic import BREATHING_OPERATORS
from apps.respiration.science.methods import bp
from apps.respiration.science.methods.base import Arrays
from apps.respiration.science.trace import Trace

Forecaster = bp.Forecaster


def fit(traces: Sequence[Trace], base: Arrays | None, seed: int, progress: Progress) -> dict[str, np.ndarray]:
    return bp.fit(traces, base, seed, progress, BREATHING_OPERATORS)
