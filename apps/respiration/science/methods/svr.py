"""Support vector regression with a radial kernel: one machine a horizon, shared by the axes."""

from collections.abc import Sequence

import numpy as np

from apps.core.progress import Progress
from apps.respiration.science.history import History
from apps.respiration.science.horizons import COARSE_KNOTS_S, COARSE_TO_KNOTS
from apps.respiration.science.methods.base import PAPER_LAGS_S, Arrays, normalised, single_axis_examples
from apps.respiration.science.trace import Trace

ROWS = 1500
GAMMA = 0.07
EPSILON = 0.02


class Forecaster:
    def __init__(self, arrays: Arrays, axes: int) -> None:
        self._vectors, self._duals, self._intercepts = arrays["vectors"], arrays["duals"], arrays["intercepts"]
        self._squares = np.square(self._vectors).sum(axis=1)

    def predict(self, windows: np.ndarray) -> np.ndarray:
        distances = np.square(windows).sum(axis=1, keepdims=True) - 2 * windows @ self._vectors.T + self._squares
        return np.exp(-GAMMA * distances) @ self._duals + self._intercepts

    def path(self, history: History) -> np.ndarray:
        windows, scale = normalised(history.window(PAPER_LAGS_S))
        return self.predict(windows) @ COARSE_TO_KNOTS * scale


def fit(traces: Sequence[Trace], base: Arrays | None, seed: int, progress: Progress) -> dict[str, np.ndarray]:
    """Fine-tuning adds machines for what the base leaves unexplained."""
    from sklearn.svm import SVR

    windows, paths = single_axis_examples(traces, ROWS, COARSE_KNOTS_S, np.random.default_rng(seed))
    if base is not None:
        paths = paths - Forecaster(base, 1).predict(windows)
    duals, intercepts = np.zeros_like(paths), np.zeros(len(COARSE_KNOTS_S))
    for knot, targets in enumerate(paths.T):
        progress(knot / len(intercepts), "Fitting support vectors")
        machine = SVR(gamma=GAMMA, epsilon=EPSILON).fit(windows, targets)
        duals[machine.support_, knot], intercepts[knot] = machine.dual_coef_[0], machine.intercept_[0]
    if base is not None:
        windows, duals = np.vstack([base["vectors"], windows]), np.vstack([base["duals"], duals])
        intercepts += base["intercepts"]
    return {"vectors": windows, "duals": duals, "intercepts": intercepts}
