"""The external-to-internal correlation model: where the tumour is, from the surrogate's present and past."""

from dataclasses import dataclass

import numpy as np

from apps.core.errors import InputError
from apps.respiration.science.history import GAP_S, History
from apps.respiration.science.ridge import ridge
from apps.respiration.science.scoring import SAME_MOMENT_S
from apps.respiration.science.trace import Trace

LAGS_S = np.array([0, 0.2, 0.4, 0.8, 1.2])
PENALTIES = 10.0 ** np.arange(-4, 0)
SHORTEST_FIT_S = 15.0


@dataclass(frozen=True)
class Estimate:
    trace: Trace
    """On the internal trace's clock, and tracked where the surrogate was."""
    radius_mm: float
    """The model's own 95% error, on the last third of the fitted part when fitted on the rest."""


def estimate_internal(internal: Trace, surrogate: Trace, fitted_samples: int) -> Estimate:
    """Of the internal positions, only the first `fitted_samples` are read."""
    history = History.of(surrogate)
    if not len(history):
        raise InputError("The surrogate was never tracked.")
    latest = np.searchsorted(history.time_s, internal.time_s + SAME_MOMENT_S) - 1
    seen_s = history.time_s[np.maximum(latest, 0)]
    age_s = internal.time_s - seen_s
    tracked = (latest >= 0) & (age_s < min(GAP_S, 1.5 / surrogate.rate_hz))
    rows = np.flatnonzero((tracked & internal.tracked)[:fitted_samples])
    if len(rows) / internal.rate_hz < SHORTEST_FIT_S:
        raise InputError(f"The correlation model needs {SHORTEST_FIT_S:.0f} s of both traces in the fitted part.")

    lagged = history.at(seen_s[:, None] - LAGS_S).transpose(1, 0, 2)
    lagged = (lagged - lagged[rows].mean(axis=(0, 2), keepdims=True)) / (lagged[rows].std(axis=0).max() + 1e-6)
    present = lagged[..., 0]
    bend = np.square(np.clip(present, present[rows].min(axis=0), present[rows].max(axis=0)))
    catching_up = (present - lagged[..., 1]) * np.clip(age_s, 0, GAP_S)[:, None] / LAGS_S[1]
    inputs = np.hstack([lagged.reshape(len(internal), -1), bend, catching_up])

    early, late = np.split(rows, [len(rows) * 2 // 3])
    errors = _regress(inputs, internal.position, early)[late] - internal.position[late]
    estimated = Trace(internal.time_s, _regress(inputs, internal.position, rows), tracked)
    return Estimate(estimated, float(np.percentile(np.linalg.norm(errors, axis=1), 95)))


def _regress(inputs: np.ndarray, position: np.ndarray, rows: np.ndarray) -> np.ndarray:
    inputs, centre = inputs - inputs[rows].mean(axis=0), position[rows].mean(axis=0)
    return centre + inputs @ ridge(inputs[rows], position[rows] - centre, PENALTIES)
