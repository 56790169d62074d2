"""A recording of breathing motion."""

from dataclasses import dataclass

import numpy as np

AXIS_COLUMNS = {1: ("amplitude",), 3: ("si_mm", "ap_mm", "lr_mm")}


@dataclass(frozen=True, slots=True)
class Trace:
    time_s: np.ndarray
    """From 0 and strictly rising, but not always evenly."""
    position: np.ndarray
    """Finite millimetres, a row a sample: one column, or SI, AP and LR."""
    tracked: np.ndarray
    """False where the tracker had lost its target, so that the position is no measurement."""

    def __len__(self) -> int:
        return len(self.time_s)

    def __getitem__(self, rows: slice) -> "Trace":
        return Trace(self.time_s[rows], self.position[rows], self.tracked[rows])

    @property
    def axes(self) -> int:
        return self.position.shape[1]

    @property
    def rate_hz(self) -> float:
        return float(1 / np.median(np.diff(self.time_s)))
