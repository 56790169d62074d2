"""The default: a pooled network that goes on learning from the stream, blended with two online regressions."""

from collections import deque
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from apps.core.progress import Progress
from apps.respiration.science.history import ARRIVED_AFTER_S, GAP_S, History
from apps.respiration.science.horizons import KNOTS_S
from apps.respiration.science.methods.base import PAPER_LAGS_S, Arrays, sampled_rows
from apps.respiration.science.methods.features import (
    FEATURES,
    LAGS_S,
    MIRROR,
    ODD_FEATURES,
    OUTLINE,
    OWN,
    describe,
    sample_interval,
)
from apps.respiration.science.methods.kernel import KERNEL_FEATURES, kernel_features
from apps.respiration.science.methods.least_squares import OnlineRidge, Trust
from apps.respiration.science.methods.perceptron import Perceptron, Trainer, random_layers
from apps.respiration.science.models import shipped_weights
from apps.respiration.science.trace import Trace
from apps.respiration.science.vocabulary import Method

HIDDEN = (192, 128)
KNOT_IMPORTANCE = (0.3 / (KNOTS_S + 0.1)).astype(np.float32)
"""Errors grow with the horizon; this keeps the far knots from ruling the loss."""

KEEP_EVERY_S = 0.057
DESCEND_EVERY_S = 0.183
ROWS_A_LESSON = 12
REPLAY_ROWS = 8000
ONLINE_BATCH = 32
WARMING_ROWS = 800
BOTH_LAGS_S = np.concatenate([LAGS_S, PAPER_LAGS_S])
ONLINE_RATE = 5e-4
FOLLOWING = 0.04
"""Forecasts come from a running average of the learner's weights, which moves this share of the way a step."""
STRETCHED_COPIES = 2
STRETCH = 0.17
ONLINE_NOISE = 0.5
LINEAR_FEATURES = np.r_[0:35, 35:70:2, OWN.shape[1] : OWN.shape[1] + 6]
LINEAR_KNOTS = [1, 4, 8]

Batch = tuple[np.ndarray, np.ndarray, np.ndarray]


class Schedule(NamedTuple):
    rows: int
    steps: int
    batch: int
    rate: float
    decay: float
    noise: float


PRETRAINING = Schedule(rows=700_000, steps=60_000, batch=256, rate=1.5e-3, decay=0.05, noise=0.1)
FINE_TUNING = Schedule(rows=100_000, steps=20_000, batch=64, rate=2e-4, decay=0, noise=ONLINE_NOISE)
FINE_TUNING_STEPS_PER_S = 4


class _Issued(NamedTuple):
    time_s: float
    position: np.ndarray
    features: np.ndarray
    scale: np.ndarray
    linear_inputs: np.ndarray
    kernel_inputs: np.ndarray
    network_path: np.ndarray
    correction: np.ndarray
    dissent: np.ndarray


class _Replay:
    """The latest examples, a row an axis."""

    def __init__(self, axes: int) -> None:
        self._features = np.zeros((REPLAY_ROWS * axes, FEATURES), np.float32)
        self._paths = np.zeros((REPLAY_ROWS * axes, len(KNOTS_S)), np.float32)
        self._scales = np.zeros((REPLAY_ROWS * axes, 1), np.float32)
        self.added = 0

    def add(self, features: np.ndarray, paths: np.ndarray, scales: np.ndarray) -> None:
        slots = (self.added + np.arange(scales.size).reshape(scales.shape[:-1])) % len(self._scales)
        self._features[slots], self._paths[slots], self._scales[slots] = features, paths, scales
        self.added += scales.size

    def batch(self, rng: np.random.Generator) -> Batch:
        rows = rng.integers(min(self.added, len(self._scales)), size=ONLINE_BATCH)
        return _batch(self._features[rows], self._paths[rows], self._scales[rows], ONLINE_NOISE, rng)


class Forecaster:
    def __init__(self, arrays: Arrays, axes: int) -> None:
        self._network, self._learner = Perceptron(arrays), Perceptron(arrays)
        self._trainer = Trainer(self._learner)
        knots = len(KNOTS_S)
        linear_inputs = len(LINEAR_FEATURES) + len(LINEAR_KNOTS)
        self._linear = OnlineRidge(axes, linear_inputs, knots, penalty=lambda noise: (20 * noise) ** 2)
        self._kernel = OnlineRidge(axes, KERNEL_FEATURES, knots, penalty=lambda noise: noise / 2)
        self._linear_trust, self._kernel_trust = Trust(knots), Trust(knots)
        self._replay = _Replay(axes)
        self._rng = np.random.default_rng(0)
        self._waiting: deque[_Issued] = deque()
        self._lesson: Iterator[bool] = iter(())
        self._previous_s = self._unbroken_since_s = self._kept_s = self._descended_s = -np.inf

    def path(self, history: History) -> np.ndarray:
        now_s = history.now_s
        if now_s - self._previous_s > GAP_S:
            self._waiting.clear()
            self._unbroken_since_s = now_s
        self._previous_s = now_s
        self._learn(history)

        window = history.window(BOTH_LAGS_S)
        features, scale = describe(window[:, : len(LAGS_S)], sample_interval(history.time_s, len(history) - 1))
        both = self._network.predict(np.concatenate([features, features * MIRROR]))
        network_path = (both[: history.axes] - both[history.axes :]) / 2
        linear_inputs = np.concatenate([features[:, LINEAR_FEATURES], network_path[:, LINEAR_KNOTS]], 1, dtype=float)
        correction = self._linear.predict(linear_inputs)
        corrected = network_path + correction * self._linear_trust.share
        kernel_inputs = kernel_features(window[:, len(LAGS_S) :], scale)
        dissent = self._kernel.predict(kernel_inputs) - corrected

        if now_s - self._kept_s > KEEP_EVERY_S and now_s - self._unbroken_since_s > ARRIVED_AFTER_S:
            self._kept_s = now_s
            inputs = features, scale, linear_inputs, kernel_inputs
            self._waiting.append(_Issued(now_s, history.latest.copy(), *inputs, network_path, correction, dissent))
        return (corrected + dissent * self._kernel_trust.share) * scale

    def _learn(self, history: History) -> None:
        """At most one piece of work a sample, which bounds the time that an answer takes."""
        now_s, waiting = history.now_s, self._waiting
        if next(self._lesson, False):
            return
        if len(waiting) >= ROWS_A_LESSON and now_s - waiting[ROWS_A_LESSON - 1].time_s > ARRIVED_AFTER_S:
            self._lesson = self._study(history, [waiting.popleft() for _ in range(ROWS_A_LESSON)])
            next(self._lesson)
        elif self._replay.added and now_s - self._descended_s > DESCEND_EVERY_S:
            self._descended_s = now_s
            warmth = min(self._replay.added / (WARMING_ROWS * history.axes), 1)
            self._trainer.descend(*self._replay.batch(self._rng), ONLINE_RATE * warmth)
            self._network.weights += FOLLOWING * (self._learner.weights - self._network.weights)

    def _study(self, history: History, arrived: list[_Issued]) -> Iterator[bool]:
        """Learns from forecasts whose whole path has arrived, and pauses between the pieces of that work."""
        time_s, *columns = map(np.array, zip(*arrived, strict=True))
        position, features, scale, linear_inputs, kernel_inputs, network_path, correction, dissent = (
            column.swapaxes(0, 1) for column in columns
        )
        paths = (history.at(time_s[:, None] + KNOTS_S) - position[..., None]) / scale
        self._replay.add(features, paths, scale)
        errors = self._linear_trust.learn(correction, paths - network_path, scale)
        errors = self._kernel_trust.learn(dissent, errors, scale)
        self._linear.learn(linear_inputs, paths - network_path, errors)
        self._kernel.learn(kernel_inputs, paths, errors)
        yield True
        self._linear.solve()
        self._kernel.solve()
        yield True
        # Taken early enough that the slowed-down paths have arrived too.
        rows = np.tile(np.searchsorted(history.time_s, time_s - 0.407), STRETCHED_COPIES)
        self._replay.add(*_stretched(history, rows, STRETCH, self._rng))
        yield True


def pretrain(traces: Sequence[Trace], seed: int, progress: Progress) -> dict[str, np.ndarray]:
    rng = np.random.default_rng(seed)
    network = Perceptron(random_layers(FEATURES, HIDDEN, len(KNOTS_S), rng))
    return _train(network, traces, PRETRAINING, rng, progress)


def fit(traces: Sequence[Trace], base: Arrays | None, seed: int, progress: Progress) -> dict[str, np.ndarray]:
    """Starting weights for these people: a few passes, since a stream goes on to adapt them."""
    rng = np.random.default_rng(seed)
    network = Perceptron(base or shipped_weights(Method.DEFAULT))
    seconds = sum(np.ptp(trace.time_s) for trace in traces)
    steps = min(int(FINE_TUNING_STEPS_PER_S * seconds), FINE_TUNING.steps)
    return _train(network, traces, FINE_TUNING._replace(steps=steps), rng, progress)


def _stretched(history: History, rows: np.ndarray, stretch: float, rng: np.random.Generator) -> Batch:
    """Features, paths and scales of these samples, each on a clock that runs a little fast or slow."""
    pace = 1 + rng.uniform(-stretch, stretch, (len(rows), 1))
    interval_s = sample_interval(history.time_s, rows) / pace[:, 0]
    features, scale = describe(history.displacements(rows, -LAGS_S * pace), interval_s)
    return features, history.displacements(rows, KNOTS_S * pace) / scale, scale


def _examples(traces: Sequence[Trace], count: int, rng: np.random.Generator) -> list[np.ndarray]:
    """Features, paths and importance, a row an axis. Within a trace, rows count by their scale, as errors in mm do."""
    parts = []
    for history, rows in sampled_rows(traces, count, rng):
        features, paths, scale = _stretched(history, rows, 0, rng)
        parts.append(
            [side.reshape(scale.size, -1).astype(np.float32) for side in (features, paths, scale / scale.mean())]
        )
    return [np.concatenate(side) for side in zip(*parts, strict=True)]


def _batch(
    features: np.ndarray, paths: np.ndarray, scales: np.ndarray, noise: float, rng: np.random.Generator
) -> Batch:
    """Varies the rows in place, so that few breaths teach much. Half are mirrored, as trackers differ in sign."""
    features[:, OUTLINE] += (rng.random(features[:, OUTLINE].shape, np.float32) - 0.5) * noise
    gain = rng.random((len(features), 1), np.float32) * 0.4 + 0.8
    features[:, :ODD_FEATURES] *= gain
    paths *= gain
    features[::2] *= MIRROR
    paths[::2] *= -1
    return features, paths, scales / scales.mean() * KNOT_IMPORTANCE


def _train(
    network: Perceptron, traces: Sequence[Trace], schedule: Schedule, rng: np.random.Generator, progress: Progress
) -> dict[str, np.ndarray]:
    trainer = Trainer(network)
    count, steps, batch, rate, decay, noise = schedule
    features, paths, importance = _examples(traces, count, rng)
    cumulative = np.cumsum(importance, dtype=float)
    lottery = np.searchsorted(cumulative, np.linspace(0, cumulative[-1], 4 * len(cumulative), endpoint=False))
    equal = np.ones((batch, 1), np.float32)
    for step in range(steps):
        if step % 500 == 0:
            progress(step / steps, "Training the network")
        rows = lottery[rng.integers(len(lottery), size=batch)]
        present_rate = rate * min(step / 100, 1 - step / steps)
        trainer.descend(*_batch(features[rows], paths[rows], equal, noise, rng), present_rate)
        network.weights *= 1 - decay * present_rate
    return network.arrays()
