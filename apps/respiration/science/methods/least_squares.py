"""Online least squares, and how far to trust it. New rows come as (axes, rows, ...)."""

from collections.abc import Callable

import numpy as np

MEMORY_ROWS = 3000
TRUST_MEMORY_ROWS = 900


class OnlineRidge:
    """One regression an axis. The penalty follows the remaining error, so smooth motion is fitted closely."""

    def __init__(self, axes: int, inputs: int, knots: int, penalty: Callable[[float], float]) -> None:
        self._gram = np.zeros((axes, inputs, inputs))
        self._moments = np.zeros((axes, inputs, knots))
        self._coefficients = np.zeros((axes, inputs, knots))
        self._noise = np.full((axes, 1, 1), 0.1)
        self._penalty = penalty
        self._lessons = 0

    def predict(self, inputs: np.ndarray) -> np.ndarray:
        return (inputs[:, None] @ self._coefficients)[:, 0]

    def learn(self, inputs: np.ndarray, targets: np.ndarray, errors: np.ndarray) -> None:
        """Rows with large errors count for less, as under an absolute loss, so that a cough cannot rule the fit."""
        rows = inputs.shape[1]
        size = np.abs(errors[..., 1:6]).mean(axis=-1, keepdims=True)
        self._noise += (size.mean(axis=1, keepdims=True).clip(1e-4, 3 * self._noise) - self._noise) * rows / 100
        weighted = (inputs / np.maximum(size / self._noise, 1)).swapaxes(1, 2)
        for total, addition in ((self._gram, weighted @ inputs), (self._moments, weighted @ targets)):
            total *= 1 - rows / MEMORY_ROWS
            total += addition

    def solve(self) -> None:
        """For one axis, in turn, so that no single answer waits for all three."""
        axis = self._lessons % len(self._gram)
        self._lessons += 1
        penalised = self._gram[axis].copy()
        penalised.flat[:: len(penalised) + 1] += self._penalty(self._noise[axis].item())
        self._coefficients[axis] = np.linalg.solve(penalised, self._moments[axis])


class Trust:
    """The share of a proposed change that would lately have lowered the absolute error most, a number a knot."""

    def __init__(self, knots: int) -> None:
        self._agreement, self._energy, self.share = np.zeros((3, knots))

    def learn(self, proposed: np.ndarray, errors: np.ndarray, scale: np.ndarray) -> np.ndarray:
        """Returns the errors that the share trusted until now leaves."""
        remaining = errors - proposed * self.share
        size = np.abs(remaining)
        judged = proposed * scale / (size + size.mean(axis=1, keepdims=True) + 1e-6)
        kept = 1 - proposed.shape[1] / TRUST_MEMORY_ROWS
        self._agreement = kept * self._agreement + (judged * errors).sum(axis=(0, 1))
        self._energy = kept * self._energy + (judged * proposed).sum(axis=(0, 1))
        self.share = np.clip(self._agreement / (self._energy + 1e-9), 0, 1)
        return remaining
