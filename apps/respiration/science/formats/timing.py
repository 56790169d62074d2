"""From timestamps as recorded to seconds that rise."""

from bisect import bisect_right

import numpy as np

from apps.core.errors import InputError
from apps.respiration.science.formats.columns import Column

# Under a factor of 1000 apart, so that seconds and milliseconds are never both plausible.
_PLAUSIBLE_HZ = (1.9, 550)
_MAX_DROPPED_SHARE = 0.1


def usual_step(stamps: np.ndarray) -> float:
    """The time from one row to the next, also when several rows share each timestamp. Zero if time stands still."""
    distinct, counts = np.unique(stamps[np.isfinite(stamps)], return_counts=True)
    return float(np.median(np.diff(distinct)) / np.median(counts)) if len(distinct) > 1 else 0.0


def infer_scale(time: Column) -> float | None:
    """Seconds in a unit of the column, if it says so or only one unit gives a plausible rate."""
    step = usual_step(time.values)
    if not step:
        return None
    slowest, fastest = _PLAUSIBLE_HZ
    return time.scale or next((unit for unit in (1.0, 0.001) if 1 / fastest <= step * unit <= 1 / slowest), None)


def repair_from_frames(seconds: np.ndarray, frames: np.ndarray, notes: list[str]) -> np.ndarray:
    """Where the clock follows the frame counter, the counter corrects the few timestamps that fall short."""
    known = np.isfinite(seconds)
    if not (np.diff(frames) > 0).all() or known.sum() < 2:
        return seconds
    counted, elapsed = frames - frames[known][0], seconds - seconds[known][0]
    frame_s = np.median(elapsed[known][1:] / counted[known][1:])
    step = frame_s * np.median(np.diff(frames))
    lag = counted * frame_s - elapsed
    wrong = ~known | (lag > step / 2)
    if not wrong.any() or np.mean(np.abs(lag) < step / 10) < 0.9:
        return seconds
    notes.append(f"Timestamps that disagreed with the frame counter were taken from it: {wrong.sum():,}.")
    return np.where(wrong, seconds[known][0] + counted * frame_s, seconds)


def order_rows(seconds: np.ndarray, lines: np.ndarray, notes: list[str]) -> np.ndarray:
    """The rows in order of time, without those whose time fits nowhere."""
    rows = np.arange(len(seconds))
    steps = np.diff(seconds)
    if (steps >= 0).all():
        return rows
    if (steps <= 0).all():
        notes.append("The rows ran from last to first, and were reversed.")
        return rows[::-1]
    ordered = _longest_rising(seconds)
    strays = np.setdiff1d(rows, ordered)
    step, kept = usual_step(seconds[ordered]), seconds[ordered]
    margin = 3 * step
    if np.mean(steps < 0) > 0.25:
        # The rows are shuffled, so those that happen to rise tell neither the step nor the span.
        step, margin = usual_step(seconds), np.inf
    fences = np.concatenate(([-np.inf], kept, [np.inf]))
    after = np.searchsorted(fences, seconds[strays])
    room = np.minimum(fences[after] - seconds[strays], seconds[strays] - fences[after - 1])
    near = (seconds[strays] > kept[0] - margin) & (seconds[strays] < kept[-1] + margin)
    fits = near & (room > 0.6 * step)
    if (~fits).sum() > max(2, _MAX_DROPPED_SHARE * len(rows)):
        line = lines[np.argmax(steps < 0) + 1]
        raise InputError(f"Time runs backwards at line {line}. If a second recording starts there, split the file.")
    if fits.any():
        notes.append(f"Rows that were out of order were sorted by time: {fits.sum():,}.")
    if not fits.all():
        notes.append(dropped("whose time was out of sequence", lines[strays[~fits]]))
    rows = np.union1d(ordered, strays[fits])
    return rows[np.argsort(seconds[rows], kind="stable")]


def dropped(why: str, lines: np.ndarray) -> str:
    return f"Rows {why} were dropped: {len(lines):,}, the first at line {lines.min()}."


def _longest_rising(seconds: np.ndarray) -> np.ndarray:
    """The longest subsequence that never falls, by patience sorting."""
    tails: list[float] = []
    depths = []
    for value in seconds.tolist():
        depth = bisect_right(tails, value)
        tails[depth : depth + 1] = [value]
        depths.append(depth)
    rows, wanted = [], len(tails) - 1
    for row in range(len(depths) - 1, -1, -1):
        if depths[row] == wanted:
            rows.append(row)
            wanted -= 1
    return np.array(rows[::-1])


def spread_coarse(seconds: np.ndarray, position: np.ndarray, notes: list[str]) -> np.ndarray:
    """A clock that ticks more slowly than the samples come stamps several alike; space those evenly."""
    repeated = np.diff(seconds) == 0
    moved = np.diff(position, axis=0).any(axis=1)
    if np.mean(repeated & moved) < 0.25 or repeated.all():
        return seconds
    ticks, starts, counts = np.unique(seconds, return_index=True, return_counts=True)
    spans = np.diff(ticks)
    spans = np.append(spans, np.median(spans))
    spans = np.where(spans > 1.5 * spans[-1], spans[-1], spans)
    steps = spans / counts
    # The recording starts and ends in mid-tick.
    steps[[0, -1]] = np.minimum(steps[[0, -1]], np.median(steps))
    ticks[0] += spans[0] - steps[0] * counts[0]
    notes.append("The clock is coarser than the samples, so rows that share a timestamp were spaced evenly.")
    return np.repeat(ticks, counts) + (np.arange(len(seconds)) - np.repeat(starts, counts)) * np.repeat(steps, counts)
