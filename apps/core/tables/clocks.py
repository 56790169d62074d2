"""Times as a clock or a stopwatch shows them."""

import re
from collections.abc import Sequence

import numpy as np

CLOCK = re.compile(
    r"(?:(?:\d{1,4}[-/.]\w{1,3}[-/.]\d{1,4}|(?:\d\d?\.? [^\W\d]{3,9}\.?|[^\W\d]{3,9}\.? \d\d?,?) \d{4})[T ]+)?"
    r"(?:(?P<hours>\d{1,2}):)?(?P<minutes>\d{1,3}):(?P<seconds>[0-5]\d(?:[.,]\d{1,9}|(?<=:\d\d):\d{3})?)"
    r" ?(?P<half>[AaPp][Mm])? ?(?:Z|UTC|(?P<zone>[-+]\d\d):?\d\d)?"
)
_TO_POINT = str.maketrans(",:", "..")


def clock_seconds(cells: Sequence[str]) -> np.ndarray:
    """Seconds that run on past midnight, for readings less than half a day apart. NaN where a cell holds no time."""
    seconds = np.full(len(cells), np.nan)
    period = 3600
    for row, cell in enumerate(cells):
        if clock := CLOCK.fullmatch(cell):
            hours = int(clock["hours"] or 0)
            if clock["half"]:
                hours = hours % 12 + 12 * (clock["half"].lower() == "pm")
            if clock["hours"]:
                period = 86400
            minutes = (hours - int(clock["zone"] or 0)) * 60 + int(clock["minutes"])
            seconds[row] = minutes * 60 + float(clock["seconds"].translate(_TO_POINT))
    known = np.isfinite(seconds)
    seconds[known] = np.unwrap(seconds[known], period=period)
    return seconds
