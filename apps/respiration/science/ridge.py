"""Ridge regression for rows in time order."""

import numpy as np

PENALTIES = 10.0 ** np.arange(-8, 0)


def ridge(inputs: np.ndarray, targets: np.ndarray, penalties: np.ndarray = PENALTIES) -> np.ndarray:
    """Coefficients, under the penalty that best predicts the last quarter of the rows from the others."""
    split = len(inputs) * 3 // 4
    trials = _solutions(inputs[:split], targets[:split], penalties)
    errors = [np.abs(inputs[split:] @ trial - targets[split:]).mean() for trial in trials]
    return _solutions(inputs, targets, penalties)[int(np.argmin(errors))]


def _solutions(inputs: np.ndarray, targets: np.ndarray, penalties: np.ndarray) -> list[np.ndarray]:
    gram, moments = inputs.T @ inputs, inputs.T @ targets
    unit = np.eye(len(gram)) * (gram.diagonal().mean() + 1e-9)
    return [np.linalg.solve(gram + penalty * unit, moments) for penalty in penalties]
