"""A table that has been read: cells as text, and numbers on request."""

from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain

import numpy as np

from apps.core.errors import InputError
from apps.core.tables.numerals import Convention, infer_convention, looks_numeric, may_be_thousands

_ROWS_THAT_SET_THE_CONVENTION = 2000


@dataclass
class Table:
    preamble: list[str]
    """The title and comment lines above the rows."""
    header: list[str]
    """A name for each column; empty strings where the file has none."""
    rows: list[list[str]]
    """Stripped cells, as many in each row as in `header`."""
    lines: list[int]
    """The line of the file on which each row starts."""
    delimiter: str
    problems: list[str] = field(default_factory=list)
    """What was left out: rows, by line, and sheets."""
    passed_over: list[str] = field(default_factory=list)
    """What looks like a row but was taken for a comment or a footer, by line."""

    @cached_property
    def _sample(self) -> list[list[str]]:
        return self.rows[:: len(self.rows) // _ROWS_THAT_SET_THE_CONVENTION + 1]

    @cached_property
    def _convention(self) -> Convention:
        # Semicolons come from the countries where 1.234 may well be over a thousand.
        return infer_convention(chain.from_iterable(self._sample), None if self.delimiter == ";" else ".")

    def number(self, row: int, column: int, *, whole: bool = False) -> float:
        """Of a quantity that is usually `whole`, 1.200 is not taken to be a little over one."""
        return self._parse(row, column, self._convention._replace(decimal_mark=None) if whole else self._convention)

    def _parse(self, row: int, column: int, convention: Convention) -> float:
        try:
            return convention.parse(self.rows[row][column])
        except InputError as error:
            name = self.header[column][:40] or f"column {column + 1}"
            raise InputError(f"Line {self.lines[row]}, {name}: {error}") from None

    def numbers(self, column: int, *, gaps: bool = False) -> np.ndarray:
        """A whole column of finite numbers, or a refusal that names the first bad cell.

        With `gaps`, a cell that holds no number is NaN; one that could mean two numbers is still refused.
        """
        text = "\n".join([row[column] or "nan" for row in self.rows])
        convention = self._convention
        if may_be_thousands([row[column] for row in self._sample]):
            convention = convention._replace(decimal_mark=None)
        mark = convention.decimal_mark
        if "_" not in text and not any(other in text for other in ".," if other != mark):
            with suppress(ValueError):
                values = np.fromiter(map(float, text.replace(",", ".").split("\n")), float, len(self.rows))
                if gaps or np.isfinite(values).all():
                    return np.where(np.isfinite(values), values, np.nan)
        values = np.full(len(self.rows), np.nan)
        for row, cells in enumerate(self.rows):
            if not gaps or (looks_numeric(cells[column]) and not cells[column].lstrip("-").isalpha()):
                values[row] = self._parse(row, column, convention)
        return values
