"""Ridge autoregression of each axis on its own last 8 s."""

from collections.abc import Sequence

import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress
from apps.respiration.science.history import History
from apps.respiration.science.horizons import KNOTS_S
from apps.respiration.science.methods.base import Arrays, sampled_rows
from apps.respiration.science.ridge import ridge
from apps.respiration.science.trace import Trace

LAGS_S = np.concatenate([np.arange(1, 30) / 30, np.arange(10, 20) / 10, np.arange(10, 41) / 5])
ROWS = 20_000


class Forecaster:
    def __init__(self, arrays: Arrays, axes: int) -> None:
        self._coefficients = _coefficients(arrays, axes)

    def path(self, history: History) -> np.ndarray:
        return (history.window(LAGS_S)[:, None] @ self._coefficients)[:, 0]


def fit(traces: Sequence[Trace], base: Arrays | None, seed: int, progress: Progress) -> dict[str, np.ndarray]:
    """Fine-tuning shrinks toward the base instead of toward zero."""
    axes = traces[0].axes
    if any(trace.axes != axes for trace in traces):
        raise InputError("Linear autoregression needs sessions that all have the same axes.")
    start = np.zeros((axes, len(LAGS_S), len(KNOTS_S))) if base is None else _coefficients(base, axes)
    samples = list(sampled_rows(traces, ROWS, np.random.default_rng(seed)))
    windows, paths = (
        np.concatenate([history.displacements(rows, offsets) for history, rows in samples]).transpose(1, 0, 2)
        for offsets in (-LAGS_S, KNOTS_S)
    )
    return {"coefficients": start + np.stack(list(map(ridge, windows, paths - windows @ start)))}


def _coefficients(arrays: Arrays, axes: int) -> np.ndarray:
    coefficients = arrays["coefficients"]
    if len(coefficients) != axes:
        raise InputError(
            f"This model was fitted on {len(coefficients)}-axis motion, and cannot serve {axes}-axis motion."
        )
    return coefficients
