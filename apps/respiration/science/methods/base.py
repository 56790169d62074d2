"""What the methods share: their interface, training examples, and the papers' normalisation."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Protocol

import numpy as np

from apps.respiration.science.history import History
from apps.respiration.science.horizons import KNOTS_S
from apps.respiration.science.trace import Trace

Arrays = Mapping[str, np.ndarray]

PAPER_SAMPLES = 32
PAPER_LAGS_S = np.concatenate([np.arange(PAPER_SAMPLES) / 20, np.arange(1.8, 8, 0.2)])
"""The paper's 1.6 s at 20 Hz, then older moments that only set the range."""
SMALLEST_RANGE_MM = 0.05


class Forecaster(Protocol):
    def path(self, history: History) -> np.ndarray:
        """Called once a measured sample: the displacement from it at each knot, as (axes, knots)."""


def sampled_rows(traces: Sequence[Trace], count: int, rng: np.random.Generator) -> Iterator[tuple[History, np.ndarray]]:
    """At most about `count` teachable samples, shared among the traces by their duration."""
    seconds = sum(np.ptp(trace.time_s) for trace in traces)
    for trace in traces:
        history = History.of(trace)
        rows = history.teachable_rows()
        if len(rows):
            yield history, np.sort(rng.permutation(rows)[: int(np.ceil(count * np.ptp(trace.time_s) / seconds))])


def normalised(window: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The paper's window, oldest first, less each axis's mid-range and over its half-range; and that half-range."""
    low, high = window.min(axis=-1, keepdims=True), window.max(axis=-1, keepdims=True)
    scale = (high - low) / 2 + SMALLEST_RANGE_MM
    return (window[..., PAPER_SAMPLES - 1 :: -1] - (high + low) / 2) / scale, scale


def paper_examples(history: History, rows: np.ndarray, knots_s: np.ndarray = KNOTS_S) -> tuple[np.ndarray, np.ndarray]:
    windows, scale = normalised(history.displacements(rows, -PAPER_LAGS_S))
    # A movement out of stillness is many ranges long, and would rule a squared loss.
    return windows, np.clip(history.displacements(rows, knots_s) / scale, -3, 3)


def single_axis_examples(
    traces: Sequence[Trace], count: int, knots_s: np.ndarray, rng: np.random.Generator
) -> tuple[np.ndarray, np.ndarray]:
    """Normalised windows and paths of every axis, pooled."""
    parts = [paper_examples(history, rows, knots_s) for history, rows in sampled_rows(traces, count, rng)]
    windows, paths = (
        np.concatenate([part.reshape(-1, part.shape[-1]) for part in side]) for side in zip(*parts, strict=True)
    )
    chosen = rng.permutation(len(windows))[:count]
    return windows[chosen], paths[chosen]
