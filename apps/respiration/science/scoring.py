"""The errors of a stream's own forecasts, as their targets arrive."""

import math
from collections import deque
from collections.abc import Iterator

from apps.respiration.science.history import GAP_S

SAME_MOMENT_S = 1e-5


class Scorer:
    """Positions are plain lists here: for three numbers, numpy costs more than it saves."""

    def __init__(self) -> None:
        self._open: deque[tuple[float, list[float], float]] = deque()
        self._time_s = -math.inf
        self._position: list[float] = []

    def expect(self, target_s: float, position: list[float], note: float = 0.0) -> None:
        self._open.append((target_s, position, note))

    def settle(self, time_s: float, position: list[float]) -> Iterator[tuple[float, float]]:
        """The error and note of each forecast that this sample settles. Targets inside a gap are dropped."""
        step_s, previous = time_s - self._time_s, self._position
        self._time_s, self._position = time_s, position
        while self._open and self._open[0][0] <= time_s + SAME_MOMENT_S:
            target_s, forecast, note = self._open.popleft()
            if step_s <= GAP_S:
                back = max(time_s - target_s, 0) / step_s
                truth = [new + (old - new) * back for old, new in zip(previous, position, strict=True)]
                yield math.dist(truth, forecast), note
