"""Which columns hold the time and the position, by the file's own account or by the user's."""

import re
from dataclasses import dataclass

from apps.core.errors import InputError
from apps.respiration.science.formats.columns import Column
from apps.respiration.science.formats.titles import ANATOMICAL, POSITIONS

_TIME_NAMES = {"time": None, "time_s": 1.0, "time_ms": 0.001}
_SKIP_NAMES = ("", "-", "skip")


@dataclass
class Layout:
    time: Column | None
    axes: list[list[Column]]
    """For each axis, the columns whose mean it is. Empty when the file does not say."""
    candidates: list[Column]
    """The columns that are, or may be, positions."""


def find_layout(columns: list[Column], averages_markers: bool) -> Layout:
    time = _find_time(columns)
    numeric = [column for column in columns if column is not time and column.is_numeric]
    named = [column for column in numeric if column.role in POSITIONS]
    cartesian = [column for column in numeric if column.role in ("x", "y", "z")]
    unknown = [column for column in numeric if not column.role and not column.counts_rows]
    by_axis = [[column for column in named if column.role == role] for role in ANATOMICAL]
    if all(by_axis) and (len(named) == 3 or averages_markers):
        return Layout(time, by_axis, named)
    if [column.role for column in named] == ["amplitude"] and not cartesian:
        return Layout(time, [named], named)
    candidates = cartesian if len(cartesian) == 3 else [c for c in numeric if c in named + cartesian + unknown]
    return Layout(time, [candidates] if len(candidates) == 1 else [], candidates)


def _find_time(columns: list[Column]) -> Column | None:
    titled = [column for column in columns if column.role == "time" and (column.is_clock or column.is_numeric)]
    if titled:
        # A column of numbers is usually finer than the wall clock beside it.
        return min(titled, key=lambda column: (not column.rises, column.is_clock))
    rising = [
        column
        for column in columns
        if (column.role == "duration" or not (column.role or column.scale)) and column.is_numeric and column.rises
    ]
    clocks = [column for column in rising if not column.counts_rows]
    if len(clocks) != 1 or len(columns) == 1:
        return None
    return clocks[0]


def apply_axes(axes: str, columns: list[Column], found: Layout) -> Layout:
    """The layout that a list such as "time,-lr,si,ap" describes."""
    names = re.split("[,;]", "".join(axes.lower().split()).replace("−", "-"))
    while len(names) > 1 and not names[-1]:
        names.pop()
    _check_names(names, len(columns))
    times = [name for name in names if name in _TIME_NAMES]
    others = [name for name in names if name not in _TIME_NAMES]
    if len(names) < len(columns) and len(others) == len(found.candidates) and _is_short_list(names, found):
        pairs = list(zip(others, found.candidates, strict=True)) + [(n, found.time) for n in times if found.time]
    else:
        pairs = list(zip(names, columns, strict=False))

    time = None if any(column is found.time for _, column in pairs) else found.time
    positions = {}
    for name, column in pairs:
        if name in _SKIP_NAMES:
            continue
        if not (column.is_numeric or column.is_clock):
            raise InputError(f"{column.title} holds no numbers, so it cannot be {name}.", ["axes"])
        timed = column.role in ("time", "duration")
        if name in _TIME_NAMES:
            time = column
            column.scale = 1.0 if column.is_clock else _TIME_NAMES[name] or (column.scale if timed else None)
        elif timed or column is found.time or column.counts_rows:
            raise InputError(f"{column.title} is a time or a count, not {name}. Name each column in order.", ["axes"])
        else:
            column.role = name.lstrip("-")
            column.sign = -1 if name.startswith("-") else 1
            positions[column.role] = column
    chosen = [positions[role] for role in POSITIONS if role in positions]
    return Layout(time, [[column] for column in chosen], chosen)


def _is_short_list(names: list[str], found: Layout) -> bool:
    """Whether the list may name just the positions, or those and the time, wherever they stand."""
    if any(name in _SKIP_NAMES for name in names):
        return False
    return found.time is not None or not any(name in _TIME_NAMES for name in names)


def _check_names(names: list[str], width: int) -> None:
    used = [name for name in names if name not in _SKIP_NAMES]
    positions = [name.removeprefix("-") for name in used if name not in _TIME_NAMES]
    if unknown := [name for name in positions if name not in POSITIONS]:
        problem = f"{unknown[0][:20]!r} is not one of {', '.join((*_TIME_NAMES, *POSITIONS))} or skip."
    elif any(name not in _SKIP_NAMES for name in names[width:]):
        problem = f"There are {len(names)} names for {width} columns."
    elif len(used) - len(positions) > 1:
        problem = "Only one column can be the time."
    elif len(positions) != 1 and sorted(positions) != sorted(ANATOMICAL):
        problem = "Name one position column, or si, ap and lr once each."
    else:
        return
    raise InputError(problem, ["axes"])
