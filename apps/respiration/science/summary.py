"""The figures that describe a recording of breathing."""

import numpy as np
from scipy.ndimage import uniform_filter1d
from scipy.signal import find_peaks

from apps.respiration.science.trace import Trace

_GRID_HZ = 25
_SMOOTHING_S = 0.3
_BASELINE_S = 20
_SHORTEST_BREATH_S = 0.8
_SMALLEST_BREATH_MM = 0.2
_BREAK_S = 1.5


def summarise(trace: Trace) -> dict[str, float | int | None]:
    """JSON-safe figures, None where the trace does not tell.

    A breath runs from one peak to the next along the main direction of motion; those with a break in tracking are
    left out. `period_s` and `amplitude_mm` (peak to trough) are medians over breaths. `irregularity` is the mean of
    their coefficients of variation (SD / mean): 0 when all breaths are alike. `drift_mm_per_min` is the slope of the
    breaths' mean positions: signed for one axis, the length of the vector for three. `lost_share` is the share of
    samples flagged as lost, and `longest_gap_s` the longest time without a tracked sample.
    """
    times, position = trace.time_s[trace.tracked], np.compress(trace.tracked, trace.position, axis=0)
    several = len(trace) > 1
    figures: dict[str, float | int | None] = {
        "seconds": float(trace.time_s[-1] - trace.time_s[0]) if several else 0.0,
        "rate_hz": trace.rate_hz if several else None,
        "samples": len(trace),
        "breaths": 0,
        "period_s": None,
        "amplitude_mm": None,
        "drift_mm_per_min": None,
        "irregularity": None,
        "lost_share": 1 - len(times) / len(trace) if len(trace) else None,
        "longest_gap_s": float(np.diff(np.r_[trace.time_s[0], times, trace.time_s[-1]]).max()) if several else None,
    }
    if len(times) > 2 and times[-1] - times[0] > 2 * _SHORTEST_BREATH_S:
        figures.update(_breathing(times, position))
    return figures


def _breathing(times: np.ndarray, position: np.ndarray) -> dict[str, float | int | None]:
    grid = np.arange(times[0], times[-1], 1 / _GRID_HZ)
    even = np.array([np.interp(grid, times, axis) for axis in position.T])
    motion = even - uniform_filter1d(even, _BASELINE_S * _GRID_HZ)
    direction = np.linalg.eigh(motion @ motion.T)[1][:, -1]
    smooth = uniform_filter1d(direction @ even, round(_SMOOTHING_S * _GRID_HZ) | 1)
    swing = direction @ motion
    # The end of breathing in is sharper than the rest after breathing out, whichever sign the device gives it.
    if np.mean(swing * swing * swing) < 0:
        smooth = -smooth
    peaks = _peaks(smooth, float(np.ptp(np.percentile(swing[::5], [5, 95]))))
    if len(peaks) < 2:
        return {}

    starts, ends = peaks[:-1], peaks[1:]
    breaks = np.cumsum(np.diff(times, prepend=times[0]) > max(_BREAK_S, 2 * np.min(np.diff(times))))
    whole = breaks[np.searchsorted(times, grid[starts], "right") - 1] == breaks[np.searchsorted(times, grid[ends])]
    if not whole.any():
        return {}
    periods = ((ends - starts) / _GRID_HZ)[whole]
    depths = ((smooth[starts] + smooth[ends]) / 2 - np.minimum.reduceat(smooth, peaks)[:-1])[whole]
    figures: dict[str, float | int | None] = {
        "breaths": len(periods),
        "period_s": float(np.median(periods)),
        "amplitude_mm": float(np.median(depths)),
    }
    if len(periods) >= 3:
        centres = (np.add.reduceat(even, peaks, axis=1)[:, :-1] / (ends - starts))[:, whole]
        slopes = np.polyfit((grid[starts] + grid[ends])[whole] / 120, centres.T, 1)[0]
        figures["drift_mm_per_min"] = float(slopes[0] if len(slopes) == 1 else np.linalg.norm(slopes))
        figures["irregularity"] = float((periods.std() / periods.mean() + depths.std() / depths.mean()) / 2)
    return figures


def _peaks(signal: np.ndarray, usual_range: float) -> np.ndarray:
    prominence = max(0.25 * usual_range, _SMALLEST_BREATH_MM)
    window = 3 * _BASELINE_S * _GRID_HZ
    # A slight tilt breaks ties: equal peaks on one plateau would each count as fully prominent.
    tilted = signal + 1e-9 * np.arange(len(signal))
    return find_peaks(tilted, prominence=prominence, distance=_SHORTEST_BREATH_S * _GRID_HZ, wlen=window)[0]
