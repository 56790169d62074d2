"""Online least squares on the network's errors, trusted as far as it has lately helped."""

import numpy as np

MEMORY_ROWS = 2500
TRUST_MEMORY_ROWS = 600
PENALTY = 300.0
"""In units of the remaining squared error, so that smooth motion is fitted closely and noisy motion is not."""


class Correction:
    def __init__(self, axes: int, inputs: int, knots: int) -> None:
        self._gram = np.zeros((axes, inputs, inputs))
        self._moments = np.zeros((axes, inputs, knots))
        self._coefficients = np.zeros((axes, inputs, knots))
        self._agreement, self._energy, self._trust = np.zeros((3, knots))
        self._noise = np.full((axes, 1, 1), 0.1)
        self._identity = np.eye(inputs)

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs[:, None] @ self._coefficients)[:, 0] * self._trust

    def learn(self, inputs: np.ndarray, errors: np.ndarray, scale: np.ndarray) -> None:
        """From new rows, each argument as (axes, rows, ...). They judge the present coefficients before joining them."""
        rows = inputs.shape[1]
        proposed = inputs @ self._coefficients
        remaining = np.abs(errors - proposed * self._trust)
        # Dividing by the error turns squared loss into nearly absolute loss, so that a cough cannot rule the fit.
        size = remaining[..., 1:6].mean(axis=-1, keepdims=True)
        self._noise += (size.mean(axis=1, keepdims=True).clip(1e-4, 3 * self._noise) - self._noise) * min(rows / 100, 1)
        weights = 1 / np.maximum(size / self._noise, 1)

        kept = np.exp(-rows / TRUST_MEMORY_ROWS)
        judged = proposed * scale / (remaining + remaining.mean(axis=1, keepdims=True) + 1e-6)
        self._agreement = kept * self._agreement + (judged * errors).sum(axis=(0, 1))
        self._energy = kept * self._energy + (judged * proposed).sum(axis=(0, 1))
        self._trust = np.clip(self._agreement / (self._energy + 1e-9), 0, 1)

        kept = np.exp(-rows / MEMORY_ROWS)
        weighted = (inputs * weights).swapaxes(1, 2)
        self._gram = kept * self._gram + weighted @ inputs
        self._moments = kept * self._moments + weighted @ errors
        penalty = (PENALTY * self._noise) ** 2 * self._identity
        self._coefficients = np.linalg.solve(self._gram + penalty, self._moments)
