"""Whether breathing is predictable just now, judged by short forecasts against their usual error."""

import math
from collections import deque
from statistics import median

import numpy as np

from apps.respiration.science.history import GAP_S, History
from apps.respiration.science.horizons import KNOTS_S
from apps.respiration.science.scoring import Scorer

WARMING_UP = "warming up"
LOST_TRACK = "lost track"
AFTER_GAP = "recovering from a gap"
IRREGULAR = "irregular breathing"
SLOW_RATE = "fewer than 5 samples a second"

PROBE_KNOT = 3
WARM_UP_S = 7.993
RECOVERY_S = 0.993
HOLD_S = 1.493
LEVEL_S = 0.7
REVIEW_EVERY_S = 0.493
REVIEWS_REMEMBERED = 240
SLOWEST_INTERVAL_S = 0.233
RANGE_LAGS_S = np.arange(0, 10, 0.25)
TIMES_USUAL = 3.0
SHARE_OF_RANGE = 0.04
NEGLIGIBLE_MM = 0.15
SUDDEN = 2.5
"""A single error this many times the limit on the running level raises the flag at once."""


class Reliability:
    def __init__(self) -> None:
        self._scorer = Scorer()
        self._levels: deque[float] = deque(maxlen=REVIEWS_REMEMBERED)
        self._level = self._measured_s = self._interval_s = self.range_mm = 0.0
        self._limit = math.inf
        self._previous_s = self._reviewed_s = self._gap_s = self._irregular_s = -math.inf

    def assess(self, history: History, path: np.ndarray) -> str:
        """Why the forecast from the latest sample is not to be trusted; empty when it is."""
        now_s = history.now_s
        step_s, self._previous_s = now_s - self._previous_s, now_s
        if step_s > GAP_S:
            self._gap_s = now_s
            if step_s > WARM_UP_S:
                self._measured_s = 0.0
        else:
            self._measured_s += step_s
            self._interval_s += (step_s - self._interval_s) / 10
        for error, _ in self._scorer.settle(now_s, history.latest.tolist()):
            self._level += (min(error, 2 * SUDDEN * self._limit) - self._level) * step_s / LEVEL_S
            if self._level > self._limit or error > SUDDEN * self._limit:
                self._irregular_s = now_s
        self._scorer.expect(now_s + KNOTS_S[PROBE_KNOT], (history.latest + path[:, PROBE_KNOT]).tolist())
        if now_s - self._reviewed_s > REVIEW_EVERY_S:
            self._review(history)

        if self._measured_s < WARM_UP_S:
            return WARMING_UP
        if now_s - self._gap_s < RECOVERY_S:
            return AFTER_GAP
        if self._interval_s > SLOWEST_INTERVAL_S:
            return SLOW_RATE
        return IRREGULAR if now_s - self._irregular_s < HOLD_S else ""

    def _review(self, history: History) -> None:
        self._reviewed_s = history.now_s
        self.range_mm = math.hypot(*np.ptp(history.window(RANGE_LAGS_S), axis=1))
        if self._measured_s > WARM_UP_S / 2:
            self._levels.append(self._level)
            self._limit = max(TIMES_USUAL * median(self._levels), SHARE_OF_RANGE * self.range_mm, NEGLIGIBLE_MM)
