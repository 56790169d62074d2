"""Measured samples, read at any moment by linear interpolation, so that no method depends on the clock."""

import numpy as np

from apps.respiration.science.trace import Trace

GAP_S = 0.347
"""Thresholds on time avoid multiples of common sample intervals, where rounding would decide them."""
ARRIVED_AFTER_S = 1.007
"""By then, a sample's whole path up to the furthest horizon has been measured."""
UNBROKEN_BEFORE_S = 0.993
KEPT_SAMPLES = 4096


class History:
    def __init__(self, axes: int, capacity: int = 2 * KEPT_SAMPLES) -> None:
        self.axes = axes
        self._time_s = np.zeros(capacity)
        self._position = np.zeros((axes, capacity))
        self._count = 0

    @classmethod
    def of(cls, trace: Trace) -> "History":
        history = cls(trace.axes, 0)
        history._time_s = trace.time_s[trace.tracked]
        history._position = np.ascontiguousarray(trace.position[trace.tracked].T)
        history._count = len(history._time_s)
        return history

    def __len__(self) -> int:
        return self._count

    @property
    def time_s(self) -> np.ndarray:
        return self._time_s[: self._count]

    @property
    def now_s(self) -> float:
        return float(self._time_s[self._count - 1])

    @property
    def latest(self) -> np.ndarray:
        return self._position[:, self._count - 1]

    def append(self, time_s: float, position: np.ndarray) -> None:
        if self._count == len(self._time_s):
            self._time_s[:KEPT_SAMPLES] = self._time_s[-KEPT_SAMPLES:]
            self._position[:, :KEPT_SAMPLES] = self._position[:, -KEPT_SAMPLES:]
            self._count = KEPT_SAMPLES
        self._time_s[self._count] = time_s
        self._position[:, self._count] = position
        self._count += 1

    def at(self, moments_s: np.ndarray) -> np.ndarray:
        """Positions, axis first. Before the first sample the position is that sample's."""
        time_s = self.time_s
        return np.array([np.interp(moments_s, time_s, axis[: self._count]) for axis in self._position])

    def displacements(self, rows: np.ndarray, offsets_s: np.ndarray) -> np.ndarray:
        """From each row's sample to the moments around it: (rows, axes, offsets)."""
        moved = self.at(self._time_s[rows, None] + offsets_s) - self._position[:, rows, None]
        return moved.transpose(1, 0, 2)

    def window(self, lags_s: np.ndarray) -> np.ndarray:
        """The displacements from the latest sample back to each lag: (axes, lags)."""
        return self.at(self.now_s - lags_s) - self.latest[:, None]

    def teachable_rows(self) -> np.ndarray:
        """Samples whose whole future path has arrived, with no gap in it or shortly before."""
        time_s = self.time_s
        if not len(time_s):
            return np.zeros(0, int)
        stretch = np.concatenate([[0], np.cumsum(np.diff(time_s) > GAP_S)])
        first = np.searchsorted(time_s, time_s - UNBROKEN_BEFORE_S) - 1
        last = np.searchsorted(time_s, time_s + ARRIVED_AFTER_S)
        rows = np.flatnonzero((first >= 0) & (last < len(time_s)))
        return rows[stretch[first[rows]] == stretch[last[rows]]]
