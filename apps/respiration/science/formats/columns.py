"""The columns of a file, each with the role and unit that the file itself gives it."""

import re
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from apps.core.errors import InputError
from apps.core.tables import Table, read_numbers
from apps.core.tables.clocks import CLOCK, clock_seconds
from apps.core.tables.numerals import looks_numeric
from apps.respiration.science.formats.titles import MILLIMETRES, POSITIONS, parse_title

MAX_BYTES = 128 * 2**20
MAX_ROWS = 1_500_000
MAX_COLUMNS = 200
_LARGEST_NUMBER = 1e20
_DIGITS = re.compile(r"[^#\d]*\d")
_MULTIPLE_OF_A_UNIT = re.compile(r"[\[(][x×]? ?(?!1 ?[a-z])\d[\d.,/^e-]* ?(?:[cm]?m|m?s)[\])]")
_STATED_UNIT = re.compile(r"\bunits?\W{1,4}(mm|cm)\b", re.IGNORECASE)


@dataclass(eq=False)
class Column:
    table: Table
    index: int
    role: str
    scale: float | None
    """Seconds or millimetres in one unit of the column, where that is known."""
    sign: int = 1

    @property
    def title(self) -> str:
        return self.table.header[self.index][:60] or f"Column {self.index + 1}"

    @cached_property
    def cells(self) -> list[str]:
        return [row[self.index] for row in self.table.rows]

    @cached_property
    def _sample(self) -> list[str]:
        return [cell for row in self.table.rows[:: len(self.table.rows) // 100 + 1] if (cell := row[self.index])]

    @cached_property
    def is_clock(self) -> bool:
        return 2 * sum(bool(CLOCK.fullmatch(cell)) for cell in self._sample) > len(self._sample)

    @cached_property
    def is_numeric(self) -> bool:
        return 4 * sum(map(looks_numeric, self._sample)) > len(self._sample)

    @cached_property
    def values(self) -> np.ndarray:
        """NaN where a cell holds no number."""
        values = clock_seconds(self.cells) if self.is_clock else self.table.numbers(self.index, gaps=True)
        return np.where(np.abs(values) < _LARGEST_NUMBER, values, np.nan)

    def refuse_garbled(self) -> None:
        """A damaged cell or two leave a gap, but dropping every (1.5) or 1.5 mm would bend the trace."""
        if _MULTIPLE_OF_A_UNIT.search(self.title):
            raise InputError(f"{self.title}: the unit has a number in it. Give the values in plain s, ms, mm or cm.")
        gaps = np.flatnonzero(np.isnan(self.values)).tolist()
        self._refuse_another_header(gaps)
        garbled = [row for row in gaps if _DIGITS.match(self.cells[row])]
        if len(garbled) > max(2, len(self.cells) / 100):
            line, cell = self.table.lines[garbled[0]], self.cells[garbled[0]][:40]
            raise InputError(f"Line {line}, {self.title}: {cell!r} is no plain number, nor are others below it.")

    def _refuse_another_header(self, gaps: list[int]) -> None:
        """Below a header with other axes or units, the numbers would be read by the first."""
        own = parse_title(self.title)
        for cell, row in {self.cells[row][:60]: row for row in reversed(gaps)}.items():
            if (other := parse_title(cell)) != own and other[0] in POSITIONS:
                raise InputError(f"Line {self.table.lines[row]}: another header starts here. Split the file.")

    @cached_property
    def _steps(self) -> np.ndarray:
        return np.diff(self.values[np.isfinite(self.values)])

    @property
    def rises(self) -> bool:
        """True of a clock, even one that stutters, and of no breathing."""
        forward, backward = np.sum(self._steps > 0), np.sum(self._steps < 0)
        return bool(forward > 20 * backward and forward > len(self._steps) / 3)

    @property
    def counts_rows(self) -> bool:
        return self.rises and bool(np.mean(self._steps == 1) > 0.9)


def read_columns(content: bytes) -> list[Column]:
    if len(content) > MAX_BYTES or max(content.count(b"\n"), content.count(b"\r")) > MAX_ROWS:
        raise InputError(f"A trace may have {MAX_ROWS:,} rows and {MAX_BYTES >> 20} MB at most. Split the recording.")
    table = read_numbers(content)
    if table.problems:
        raise InputError(table.problems[0])
    if len(table.header) > MAX_COLUMNS:
        raise InputError(f"A trace may have {MAX_COLUMNS} columns at most. Put each sample on a row of its own.")
    columns = _columns(table)
    if _split_at_decimal_commas(columns):
        title = table.preamble[-1] if table.preamble else ""
        rows = [[".".join(row) + "0"] for row in table.rows]
        return _columns(Table(table.preamble, [title], rows, table.lines, "\t"))
    return columns


def _columns(table: Table) -> list[Column]:
    columns = [Column(table, index, *parse_title(title[:200])) for index, title in enumerate(table.header)]
    stated = {unit.lower() for line in table.preamble for unit in _STATED_UNIT.findall(line)}
    for column in columns:
        if column.is_clock:
            column.role, column.scale = "time", 1.0
        elif len(stated) == 1 and column.scale is None and column.role != "time":
            column.scale = MILLIMETRES[min(stated)]
    return columns


def _split_at_decimal_commas(columns: list[Column]) -> bool:
    """A single column of 1,25 looks like two of whole numbers, neither of which is a clock."""
    table = columns[0].table
    return (
        table.delimiter == ","
        and table.header == ["", ""]
        and all(re.fullmatch(r"[-+]?\d+,\d*", ",".join(row)) for row in table.rows)
        and not any(column.rises for column in columns)
    )
