"""From a file to a trace, or to the questions that stand in the way."""

from itertools import chain

import numpy as np

from apps.core.errors import InputError
from apps.respiration.science.formats import timing
from apps.respiration.science.formats.columns import Column, read_columns
from apps.respiration.science.formats.devices import recognise
from apps.respiration.science.formats.flags import lost_rows
from apps.respiration.science.formats.layout import Layout, apply_axes, find_layout
from apps.respiration.science.formats.reading import MAX_RATE_HZ, MIN_RATE_HZ, MIN_SAMPLES, Reading, check_given_rate
from apps.respiration.science.formats.titles import MILLIMETRES, POSITIONS
from apps.respiration.science.trace import Trace

MAX_HOURS = 24
MAX_EXCURSION_MM = 500


def read_trace(
    name: str, content: bytes, *, unit: str | None = None, axes: str | None = None, rate_hz: float | None = None
) -> Reading:
    """The content alone decides the format. `unit` and `rate_hz` apply where the file does not state its own."""
    check_given_rate(rate_hz)
    unit = (unit or "").strip().lower()
    if unit not in ("", "mm", "cm"):
        raise InputError("The unit must be mm or cm.", ["unit"])
    columns = read_columns(content)
    if len(columns[0].table.rows) < MIN_SAMPLES:
        raise InputError(f"{name} has fewer than {MIN_SAMPLES} rows of numbers.")
    device = recognise(columns)
    layout = find_layout(columns, device.averages_markers)
    if axes and axes.strip():
        layout = apply_axes(axes, columns, layout)
    millimetres = MILLIMETRES.get(unit or device.unit or "")
    rate_hz = rate_hz or device.rate_hz
    roles = POSITIONS if layout.time or rate_hz else (*POSITIONS, "time")
    titled = [] if axes else [column for column in columns if column.role in roles]
    for column in filter(None, [layout.time, *titled, *chain.from_iterable(layout.axes)]):
        column.refuse_garbled()
    _ask_what_is_missing(columns, layout, millimetres, rate_hz)

    notes = list(device.notes)
    if unit and any(column.scale not in (None, millimetres) for column in layout.candidates):
        notes.append(f"The file states its own unit, which was used in place of {unit}.")
    if len(layout.axes[0]) > 1:
        notes.append(f"The position is the centroid of {len(layout.axes[0])} markers.")
    position = np.column_stack(
        [np.mean([c.values * c.sign * (c.scale or millimetres or 1) for c in axis], axis=0) for axis in layout.axes]
    )
    lost = lost_rows(columns, notes)
    seconds = _seconds(columns, layout, rate_hz, notes)
    return _clean(seconds, position, lost, np.array(columns[0].table.lines), notes)


def preview(name: str, content: bytes) -> list[tuple[str, np.ndarray]]:
    """Each numeric column as recorded, with NaN for its empty cells."""
    try:
        columns = read_columns(content)
        recognise(columns)
        return [(column.title, column.values) for column in columns if column.is_numeric or column.is_clock]
    except InputError:
        return []


def _ask_what_is_missing(
    columns: list[Column], layout: Layout, millimetres: float | None, rate_hz: float | None
) -> None:
    if not layout.candidates:
        raise InputError(f"No column of positions was found among {_titles(columns)}.", ["axes"] * (len(columns) > 1))
    questions = {}
    if not millimetres and (unscaled := [column for column in layout.candidates if not column.scale]):
        questions["unit"] = f"Say whether the unit of {_titles(unscaled) if layout.axes else 'position'} is mm or cm."
    if not layout.axes:
        questions["axes"] = (
            f"The axes are unclear: name the {len(columns)} columns in order, each as time, si, ap, lr, amplitude or "
            "skip." + (f" {layout.time.title} is the time." if layout.time else "")
        )
    if not rate_hz and not layout.time:
        # Among several rising columns, naming the axes will also name the time.
        if layout.axes or sum(column.rises for column in layout.candidates) < 2:
            questions["rate_hz"] = "No column holds the time: give the number of samples a second."
    elif not rate_hz and layout.time and not timing.infer_scale(layout.time):
        questions["rate_hz"] = (
            f"{layout.time.title} moves in steps of {timing.usual_step(layout.time.values):g}, which is no plausible "
            "rate in seconds or milliseconds: give the number of samples a second."
        )
    if questions:
        raise InputError(" ".join(questions.values()), list(questions))


def _titles(columns: list[Column]) -> str:
    return ", ".join(column.title for column in columns[:8]) + (" and more" if len(columns) > 8 else "")


def _seconds(columns: list[Column], layout: Layout, rate_hz: float | None, notes: list[str]) -> np.ndarray:
    time = layout.time
    counters = [c for c in columns if c.role == "counter" or (not c.role and c.is_numeric and c.counts_rows)]
    if time and (scale := timing.infer_scale(time)):
        seconds = time.values * scale
        recorded_hz = 1 / (timing.usual_step(time.values) * scale)
        if not time.scale:
            notes.append(f"{time.title} was read in {'s' if scale == 1 else 'ms'}, which gives {recorded_hz:.3g} Hz.")
        if rate_hz and abs(recorded_hz / rate_hz - 1) > 0.05:
            notes.append(f"The file has its own times, which were used in place of {rate_hz:g} Hz.")
        if all(column.values[-1] == 0 for column in (time, *layout.candidates)) and time.rises:
            notes.append("The closing row of zeros was dropped.")
            seconds = seconds[:-1]
        return timing.repair_from_frames(seconds, counters[0].values[: len(seconds)], notes) if counters else seconds
    assert rate_hz
    notes.append(f"The samples were timed at {rate_hz:g} Hz.")
    counter = next((column for column in (time, *counters) if column and column.counts_rows), None)
    return (counter.values if counter else np.arange(len(columns[0].table.rows))) / rate_hz


def _clean(seconds: np.ndarray, position: np.ndarray, lost: np.ndarray, lines: np.ndarray, notes: list[str]) -> Reading:
    rows = np.arange(len(seconds))

    def keep(wanted: np.ndarray, why: str) -> np.ndarray:
        if not wanted.all():
            notes.append(timing.dropped(why, lines[rows[~wanted]]))
        if np.sum(~lost[rows[wanted]]) < MIN_SAMPLES:
            raise InputError(f"Fewer than {MIN_SAMPLES} rows hold a tracked position at a time of their own.")
        return rows[wanted]

    rows = keep(np.isfinite(seconds), "without a time")
    rows = rows[timing.order_rows(seconds[rows], lines[rows], notes)]
    seconds[rows] = timing.spread_coarse(seconds[rows], np.nan_to_num(position[rows]), notes)
    first_s = seconds[rows[0]]
    rows = keep(np.isfinite(position[rows]).all(axis=1), "without a position")
    centre = np.median(position[rows[~lost[rows]]], axis=0)
    possible = (np.abs(position[rows] - centre) <= MAX_EXCURSION_MM).all(axis=1)
    if np.mean(possible[~lost[rows]]) < 0.8:
        raise InputError(f"The positions stray over {MAX_EXCURSION_MM} mm, which no breathing does. Check their unit.")
    rows = keep(possible, f"over {MAX_EXCURSION_MM} mm from the rest")
    rows = keep(np.diff(seconds[rows], prepend=-np.inf) > 1e-6, "that repeated a timestamp")

    trace = Trace(np.round(seconds[rows] - seconds[rows[0]], 9), position[rows], ~lost[rows])
    if trace.time_s[-1] > MAX_HOURS * 3600:
        line = lines[rows[np.argmax(np.diff(trace.time_s)) + 1]]
        raise InputError(f"The times span over {MAX_HOURS} hours, with the longest step at line {line}.")
    if not MIN_RATE_HZ <= trace.rate_hz <= MAX_RATE_HZ:
        raise InputError(
            f"The times give {trace.rate_hz:.3g} samples a second, outside {MIN_RATE_HZ} to {MAX_RATE_HZ}. "
            "If their unit is misnamed, call that column time_s or time_ms.",
            ["axes"],
        )
    if count := np.sum(~trace.tracked):
        notes.append(f"Samples flagged as lost track were kept and marked: {count:,}.")
    return Reading(trace, notes, float(seconds[rows[0]] - first_s))
