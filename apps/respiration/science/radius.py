"""The 95% radius: the recent size of the errors, times a factor that misses push up and hits let down."""

import math

from apps.respiration.science.scoring import Scorer

MISS_SHARE = 0.05
FAST_S, SLOW_S = 1.0, 20.0
FAST_CAP, SLOW_CAP = 10, 3
"""In radii: one wild sample must not widen the radius for minutes."""
FAST_SHARE = 0.4
GAIN_PER_S = 0.3
FACTOR_LIMITS = (1.3, 8.0)
SMALLEST_MM = 0.01
ASSUMED_ERROR_MM_PER_S = 4.0


class Radius:
    def __init__(self, horizon_s: float) -> None:
        self._scorer = Scorer()
        self._fast = self._slow = ASSUMED_ERROR_MM_PER_S * horizon_s
        self._factor = 2.7
        self._scored_s = 0.0

    @property
    def mm(self) -> float:
        return max(self._factor * (FAST_SHARE * self._fast + (1 - FAST_SHARE) * self._slow), SMALLEST_MM)

    def observe(self, time_s: float, position: list[float], step_s: float) -> None:
        for error, radius in self._scorer.settle(time_s, position):
            self._scored_s += step_s
            self._fast += (min(error, FAST_CAP * self.mm) - self._fast) * step_s / FAST_S
            self._slow += (min(error, SLOW_CAP * radius) - self._slow) * step_s / min(SLOW_S, 1 + self._scored_s / 2)
            factor = self._factor * math.exp(GAIN_PER_S * step_s * ((error > radius) - MISS_SHARE))
            self._factor = min(max(factor, FACTOR_LIMITS[0]), FACTOR_LIMITS[1])

    def issue(self, target_s: float, position: list[float]) -> float:
        radius = self.mm
        self._scorer.expect(target_s, position, radius)
        return radius
