"""Fit on the first part of a trace, stream all of it, and measure the forecasts of the rest."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from apps.core.errors import InputError
from apps.core.progress import Progress, part_of
from apps.respiration.science.correlation import estimate_internal
from apps.respiration.science.fitting import check_rate, fit
from apps.respiration.science.horizons import check_horizon
from apps.respiration.science.methods.base import Arrays
from apps.respiration.science.metrics import measure, truth_at
from apps.respiration.science.streaming import Stream
from apps.respiration.science.trace import Trace
from apps.respiration.science.vocabulary import Method

NOTHING_TO_FIT = (Method.DEFAULT, Method.NO_PREDICTION)
"""The default learns the first part as it streams through it, exactly as it would live."""


@dataclass(frozen=True)
class Evaluation:
    """A row for every sample of the test part."""

    issued_s: np.ndarray
    target_s: np.ndarray
    forecast: np.ndarray
    radius_mm: np.ndarray
    reliable: np.ndarray
    truth: np.ndarray
    """NaN where the target lies past the end, in a gap or on lost track."""
    metrics: dict[str, Any]


def evaluate(
    trace: Trace,
    method: Method,
    horizons_s: Sequence[float],
    fit_fraction: float,
    base: Arrays | None,
    *,
    seed: int,
    progress: Progress,
    surrogate: Trace | None = None,
) -> list[Evaluation]:
    """One evaluation a horizon. With a surrogate, the method sees only the correlation model's estimate."""
    check_rate(trace)
    for horizon_s in horizons_s:
        check_horizon(horizon_s)
    if not 0 <= fit_fraction < 1:
        raise InputError("The fitted share must be at least 0 and less than 1.")
    split = int(fit_fraction * len(trace))
    estimate = None if surrogate is None else estimate_internal(trace, surrogate, split)
    seen = trace if estimate is None else estimate.trace

    if fit_fraction and method not in NOTHING_TO_FIT:
        base = fit(method, [seen[:split]], base, seed=seed, progress=part_of(progress, 0, 0.5))
        progress = part_of(progress, 0.5, 1)
    stream = Stream(method, base, horizons_s, trace.axes)
    forecasts, radii, reliable = _replay(stream, seen, len(horizons_s), progress)

    issued_s, reliable, held = trace.time_s[split:], reliable[split:], _last_measured(seen)[split:]
    common: dict[str, Any] = {"reliable_share": float(reliable.mean())}
    if estimate is not None:
        radii = np.hypot(radii, estimate.radius_mm)
        own = measure(held, truth_at(trace, issued_s), held, np.zeros(len(held)), 1 / trace.rate_hz)
        common |= {f"correlation_{name}": own[name] for name in ("mae_mm", "mae_3d_mm", "rmse_mm")}
    evaluations = []
    for horizon_s, forecast, radius_mm in zip(horizons_s, forecasts[:, split:], radii[:, split:], strict=True):
        truth = truth_at(trace, issued_s + horizon_s)
        metrics = measure(forecast, truth, held, radius_mm, 1 / trace.rate_hz) | common
        evaluations.append(Evaluation(issued_s, issued_s + horizon_s, forecast, radius_mm, reliable, truth, metrics))
    return evaluations


def _replay(stream: Stream, trace: Trace, horizons: int, progress: Progress) -> tuple[np.ndarray, ...]:
    positions = np.empty((horizons, len(trace), trace.axes))
    radii, reliable = np.empty((horizons, len(trace))), np.empty(len(trace), bool)
    for row, (time_s, position, tracked) in enumerate(zip(trace.time_s, trace.position, trace.tracked, strict=True)):
        if row % 2000 == 0:
            progress(row / len(trace), "Forecasting")
        for horizon, forecast in enumerate(stream.step_all_horizons(time_s, position if tracked else None)):
            positions[horizon, row], radii[horizon, row] = forecast.position, forecast.radius_mm
            reliable[row] = forecast.reliable
    return positions, radii, reliable


def _last_measured(trace: Trace) -> np.ndarray:
    rows = np.maximum.accumulate(np.where(trace.tracked, np.arange(len(trace)), -1))
    return np.where(rows[:, None] >= 0, trace.position[rows], np.nan)
