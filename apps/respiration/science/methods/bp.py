"""Huang et al.'s 3-6-1 network from random starting weights: one network a horizon, shared by the axes."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.learning.science.arrays import from_arrays, to_arrays
from apps.learning.science.network import Network
from apps.respiration.science.history import History
from apps.respiration.science.horizons import COARSE_KNOTS_S, COARSE_TO_KNOTS
from apps.respiration.science.methods.base import PAPER_LAGS_S, Arrays, normalised, single_axis_examples
from apps.respiration.science.trace import Trace

if TYPE_CHECKING:
    from apps.learning.science.genetic import Operators

ROWS = 2000


class Forecaster:
    def __init__(self, arrays: Arrays, axes: int) -> None:
        self._networks = [from_arrays(Network, arrays, f"{knot}.") for knot in range(len(COARSE_KNOTS_S))]

    def path(self, history: History) -> np.ndarray:
        windows, scale = normalised(history.window(PAPER_LAGS_S))
        inputs = _three_smoothed_samples(windows)
        return np.hstack([network.predict(inputs) for network in self._networks]) @ COARSE_TO_KNOTS * scale


def fit(
    traces: Sequence[Trace], base: Arrays | None, seed: int, progress: Progress, operators: "Operators | None" = None
) -> dict[str, np.ndarray]:
    from apps.learning.science.ga_bp import Recipe, train_network

    if base is not None:
        raise InputError("BP and GA-BP choose their own starting weights, so a model of theirs cannot be fine-tuned.")
    windows, paths = single_axis_examples(traces, ROWS, COARSE_KNOTS_S, np.random.default_rng(seed))
    recipe = Recipe(hidden=6, operators=operators, rectified=False, max_steps=600, learning_rate=0.05)
    arrays: dict[str, np.ndarray] = {}
    for knot, targets in enumerate(paths.T):
        progress(knot / len(COARSE_KNOTS_S), "Training the networks")
        trained = train_network(_three_smoothed_samples(windows), targets, recipe, seed + knot)
        arrays |= to_arrays(trained.network, f"{knot}.")
    return arrays


def _three_smoothed_samples(windows: np.ndarray) -> np.ndarray:
    """Trailing means of pairs, 0.1 s apart: a two-sided filter would leak the future."""
    return (windows[:, -6::2] + windows[:, -5::2]) / 2
