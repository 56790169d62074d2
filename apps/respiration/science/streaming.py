"""Forecasts sample by sample: the one path that both the live socket and the batch evaluation take."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from apps.core.errors import InputError
from apps.respiration.science.history import GAP_S, History
from apps.respiration.science.horizons import KNOTS_S, check_horizon, knot_weights
from apps.respiration.science.methods.base import Arrays
from apps.respiration.science.models import open_forecaster
from apps.respiration.science.radius import Radius
from apps.respiration.science.reliability import LOST_TRACK, Reliability
from apps.respiration.science.vocabulary import Method

LARGEST_POSITION_MM = 1e9
LARGEST_TIME_S = 1e12


@dataclass(frozen=True, slots=True)
class Forecast:
    target_s: float
    position: np.ndarray
    radius_mm: float
    reliable: bool
    reason: str
    """Why it is unreliable; otherwise empty."""


class Stream:
    """One forecaster serves all horizons, and no horizon's forecasts depend on the others."""

    def __init__(self, method: Method, arrays: Arrays | None, horizons_s: Sequence[float], axes: int) -> None:
        for horizon_s in horizons_s:
            check_horizon(horizon_s)
        self._forecaster = open_forecaster(method, arrays, axes)
        self._horizons = [(horizon_s, knot_weights(horizon_s), Radius(horizon_s)) for horizon_s in horizons_s]
        self._history = History(axes)
        self._reliability = Reliability()
        self._path = np.zeros((axes, len(KNOTS_S)))
        self._time_s = -math.inf

    def step(self, time_s: float, position: np.ndarray | None) -> Forecast:
        """The forecast from one more sample. A position of None says that the track is lost."""
        return self.step_all_horizons(time_s, position)[0]

    def step_all_horizons(self, time_s: float, position: np.ndarray | None) -> list[Forecast]:
        time_s = float(time_s)
        if not (self._time_s < time_s and abs(time_s) < LARGEST_TIME_S):
            raise InputError("Each sample's time must be a finite number of seconds, later than the one before.")
        measured = None if position is None else self._checked(position)
        self._time_s = time_s
        if measured is None:
            return [self._coast(horizon_s, radius) for horizon_s, _, radius in self._horizons]

        history = self._history
        step_s = min(time_s - history.now_s, GAP_S) if len(history) else 0.0
        history.append(time_s, measured)
        self._path = self._forecaster.path(history)
        reason = self._reliability.assess(history, self._path)
        forecasts = []
        for horizon_s, weights, radius in self._horizons:
            radius.observe(time_s, measured.tolist(), step_s)
            target_s, ahead = time_s + horizon_s, measured + self._path @ weights
            forecasts.append(Forecast(target_s, ahead, radius.issue(target_s, ahead.tolist()), not reason, reason))
        return forecasts

    def _checked(self, position: np.ndarray) -> np.ndarray:
        position = np.asarray(position, float)
        if position.shape != (self._history.axes,):
            raise InputError(f"Each position of this stream must have {self._history.axes} value(s).")
        if not math.hypot(*position.tolist()) < LARGEST_POSITION_MM:
            raise InputError("A position must be a finite number of millimetres.")
        return position

    def _coast(self, horizon_s: float, radius: Radius) -> Forecast:
        """Without a measurement, go on along the last path, with a radius that grows to the range of motion."""
        history, target_s = self._history, self._time_s + horizon_s
        if not len(history):
            return Forecast(target_s, np.zeros(history.axes), radius.mm, False, LOST_TRACK)
        position = history.latest + self._path @ knot_weights(min(target_s - history.now_s, KNOTS_S[-1]))
        widening = self._reliability.range_mm * min(self._time_s - history.now_s, 1)
        return Forecast(target_s, position, radius.mm + widening, False, LOST_TRACK)


def open_stream(method: Method, arrays: Arrays | None, horizon_s: float, axes: int) -> Stream:
    """Without arrays, a pretrained method starts from its shipped weights."""
    return Stream(method, arrays, [horizon_s], axes)
