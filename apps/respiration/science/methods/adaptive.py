"""The default: a pooled network that goes on learning from the stream, corrected by online least squares."""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from apps.respiration.science.history import GAP_S, History
from apps.respiration.science.horizons import KNOTS_S
from apps.respiration.science.methods.base import Arrays, Progress, sampled_rows
from apps.respiration.science.methods.features import (
    FEATURES,
    LAGS_S,
    MIRROR,
    OWN,
    describe,
    sample_interval,
)
from apps.respiration.science.methods.least_squares import Correction
from apps.respiration.science.methods.perceptron import Perceptron, Trainer, random_layers
from apps.respiration.science.models import shipped_weights
from apps.respiration.science.trace import Trace
from apps.respiration.science.vocabulary import Method

HIDDEN = (192, 128)
KNOT_IMPORTANCE = (0.3 / (KNOTS_S + 0.1)).astype(np.float32)
"""Errors grow with the horizon; this keeps the far knots from ruling the loss."""
PRETRAINING_ROWS = 500_000
PRETRAINING_STEPS = 50_000

KEEP_EVERY_S = 0.057
DESCEND_EVERY_S = 0.183
ARRIVED_AFTER_S = 1.007
ROWS_A_LESSON = 12
REPLAY_ROWS = 4000
ONLINE_BATCH = 32
ONLINE_RATE = 1e-4
LINEAR_FEATURES = np.r_[0:35, 35:70:2, OWN.shape[1] : OWN.shape[1] + 6]
LINEAR_KNOTS = [1, 4, 8]


class _Issued(NamedTuple):
    time_s: float
    position: np.ndarray
    features: np.ndarray
    scale: np.ndarray
    linear_inputs: np.ndarray
    network_path: np.ndarray


class _Replay:
    """The latest examples, a row an axis."""

    def __init__(self, axes: int) -> None:
        self._features = np.zeros((REPLAY_ROWS * axes, FEATURES), np.float32)
        self._paths = np.zeros((REPLAY_ROWS * axes, len(KNOTS_S)), np.float32)
        self._scales = np.zeros((REPLAY_ROWS * axes, 1), np.float32)
        self._rng = np.random.default_rng(0)
        self.added = 0

    def add(self, features: np.ndarray, paths: np.ndarray, scales: np.ndarray) -> None:
        slots = (self.added + np.arange(scales.size).reshape(scales.shape[:-1])) % len(self._scales)
        self._features[slots], self._paths[slots], self._scales[slots] = features, paths, scales
        self.added += scales.size

    def batch(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        rows = self._rng.integers(min(self.added, len(self._scales)), size=ONLINE_BATCH)
        return _batch(self._features[rows], self._paths[rows], self._scales[rows])


class Forecaster:
    def __init__(self, arrays: Arrays, axes: int) -> None:
        self._network = Perceptron(arrays)
        self._trainer = Trainer(self._network)
        self._correction = Correction(axes, len(LINEAR_FEATURES) + len(LINEAR_KNOTS), len(KNOTS_S))
        self._replay = _Replay(axes)
        self._waiting: deque[_Issued] = deque()
        self._previous_s = self._unbroken_since_s = self._kept_s = self._descended_s = -np.inf

    def path(self, history: History) -> np.ndarray:
        now_s = history.now_s
        if now_s - self._previous_s > GAP_S:
            self._waiting.clear()
            self._unbroken_since_s = now_s
        self._previous_s = now_s
        self._learn(history)

        features, scale = describe(history.window(LAGS_S), sample_interval(history.time_s, len(history) - 1))
        both = self._network.predict(np.concatenate([features, features * MIRROR]))
        network_path = (both[: history.axes] - both[history.axes :]) / 2
        linear_inputs = np.concatenate(
            [features[:, LINEAR_FEATURES], network_path[:, LINEAR_KNOTS]], axis=1, dtype=float
        )
        if now_s - self._kept_s > KEEP_EVERY_S and now_s - self._unbroken_since_s > ARRIVED_AFTER_S:
            self._kept_s = now_s
            self._waiting.append(_Issued(now_s, history.latest.copy(), features, scale, linear_inputs, network_path))
        return (network_path + self._correction.predict(linear_inputs)) * scale

    def _learn(self, history: History) -> None:
        """At most one piece of work a sample, which bounds the time that an answer takes."""
        now_s, waiting = history.now_s, self._waiting
        if len(waiting) >= ROWS_A_LESSON and now_s - waiting[ROWS_A_LESSON - 1].time_s > ARRIVED_AFTER_S:
            arrived = [waiting.popleft() for _ in range(ROWS_A_LESSON)]
            time_s, *columns = map(np.array, zip(*arrived, strict=True))
            position, features, scale, linear_inputs, network_path = (column.swapaxes(0, 1) for column in columns)
            paths = (history.at(time_s[:, None] + KNOTS_S) - position[..., None]) / scale
            self._replay.add(features, paths, scale)
            self._correction.learn(linear_inputs, paths - network_path, scale)
        elif self._replay.added and now_s - self._descended_s > DESCEND_EVERY_S:
            self._descended_s = now_s
            warmth = min(self._replay.added / (400 * history.axes), 1)
            self._trainer.descend(*self._replay.batch(), ONLINE_RATE * warmth)


def pretrain(traces: Sequence[Trace], seed: int, progress: Progress) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    network = Perceptron(random_layers(FEATURES, HIDDEN, len(KNOTS_S), rng))
    return _train(network, _examples(traces, PRETRAINING_ROWS, rng), PRETRAINING_STEPS, 256, 1.5e-3, rng, progress)


def fit(traces: Sequence[Trace], base: Arrays | None, seed: int, progress: Progress) -> dict[str, np.ndarray]:
    """Starting weights for these people: a few passes, since a stream goes on to adapt them."""
    rng = np.random.default_rng(seed)
    network = Perceptron(base or shipped_weights(Method.DEFAULT))
    seconds = sum(np.ptp(trace.time_s) for trace in traces)
    steps = int(min(3 * seconds, 20_000))
    return _train(network, _examples(traces, 100_000, rng), steps, 64, 2e-4, rng, progress)


def _examples(traces: Sequence[Trace], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Features, paths and importance, a row an axis. Within a trace, rows count by their scale, as errors in mm do."""
    parts = []
    for history, rows in sampled_rows(traces, count, rng):
        features, scale = describe(history.displacements(rows, -LAGS_S), sample_interval(history.time_s, rows))
        paths = history.displacements(rows, KNOTS_S) / scale
        parts.append(
            [side.reshape(scale.size, -1).astype(np.float32) for side in (features, paths, scale / scale.mean())]
        )
    return [np.concatenate(side) for side in zip(*parts, strict=True)]


def _batch(features: np.ndarray, paths: np.ndarray, scales: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Half of the rows are mirrored in place, since trackers differ in which way is in."""
    features[::2] *= MIRROR
    paths[::2] *= -1
    return features, paths, scales / scales.mean() * KNOT_IMPORTANCE


def _train(
    network: Perceptron,
    examples: list[np.ndarray],
    steps: int,
    batch: int,
    rate: float,
    rng: np.random.Generator,
    progress: Progress,
) -> dict[str, np.ndarray]:
    trainer = Trainer(network)
    features, paths, importance = examples
    cumulative = np.cumsum(importance, dtype=float)
    lottery = np.searchsorted(cumulative, np.linspace(0, cumulative[-1], 4 * len(cumulative), endpoint=False))
    equal = np.ones((batch, 1), np.float32)
    for step in range(steps):
        if step % 500 == 0:
            progress(step / steps, "Training the network")
        rows = lottery[rng.integers(len(lottery), size=batch)]
        trainer.descend(*_batch(features[rows], paths[rows], equal), rate * min(step / 100, 1 - step / steps))
    return network.arrays()
