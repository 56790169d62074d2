"""Where the target really was, and how far the forecasts were from it."""

from typing import Any

import numpy as np

from apps.core.errors import InputError
from apps.respiration.science.scoring import SAME_MOMENT_S
from apps.respiration.science.trace import Trace

GAP_INTERVALS = 2.5
TOLERANCE_MM = 2.0


def truth_at(trace: Trace, moments_s: np.ndarray) -> np.ndarray:
    """Linear interpolation; NaN past the end, in a gap and beside a sample whose track was lost."""
    time_s = trace.time_s
    before = np.maximum(np.searchsorted(time_s, moments_s + SAME_MOMENT_S) - 1, 0)
    after = np.minimum(np.searchsorted(time_s, moments_s - SAME_MOMENT_S), len(trace) - 1)
    known = (moments_s <= time_s[-1] + SAME_MOMENT_S) & trace.tracked[before] & trace.tracked[after]
    known &= time_s[after] - time_s[before] <= GAP_INTERVALS / trace.rate_hz
    truth = np.stack([np.interp(moments_s, time_s, axis) for axis in trace.position.T], axis=1)
    return np.where(known[:, None], truth, np.nan)


def measure(
    forecast: np.ndarray, truth: np.ndarray, held: np.ndarray, radius_mm: np.ndarray, interval_s: float
) -> dict[str, Any]:
    """Over the rows with a truth and a `held` position, the last measured one. A ratio to zero is None."""
    scored = np.isfinite(truth + held).all(axis=1)
    if not scored.any():
        raise InputError("The test part is too short: no forecast in it has a measured target.")
    truth, errors = truth[scored], (forecast - truth)[scored]
    distance = np.linalg.norm(errors, axis=1)
    unforecast = float(np.linalg.norm(held[scored] - truth, axis=1).mean())
    spread = float(np.linalg.norm(truth - truth.mean(axis=0)))
    return {
        "mae_mm": np.abs(errors).mean(axis=0).tolist(),
        "mae_3d_mm": float(distance.mean()),
        "rmse_mm": float(np.sqrt(np.square(distance).mean())),
        "relative_squared_error": float(np.linalg.norm(errors)) / spread if spread > 1e-6 else None,
        "no_prediction_mae_mm": unforecast,
        "reduction": 1 - float(distance.mean()) / unforecast if unforecast > 1e-9 else None,
        "p95_mm": float(np.percentile(distance, 95)),
        "max_mm": float(distance.max()),
        "seconds_over_2mm": float((distance > TOLERANCE_MM).sum() * interval_s),
        "share_over_2mm": float((distance > TOLERANCE_MM).mean()),
        "coverage": float((distance <= radius_mm[scored]).mean()),
        "samples": int(scored.sum()),
    }
