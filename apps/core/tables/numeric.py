"""Tables of measurements, found by where the numbers are. The header is optional."""

import re
from collections import Counter
from collections.abc import Sequence

from apps.core.errors import InputError
from apps.core.tables.cells import COMMENT, DELIMITERS, WHITESPACE, split_line, split_rows
from apps.core.tables.clocks import CLOCK
from apps.core.tables.limits import check_cells
from apps.core.tables.numerals import looks_numeric
from apps.core.tables.sheets import read_sheets
from apps.core.tables.table import Table

_SAMPLE_LINES = 24
_MAX_PREAMBLE_LINES = 1000
_UNIT = re.compile(r"[\[(].*[\])]|m?T|G|[Gg]auss|m?s(?:ec)?|(?:milli)?seconds|[cm]m|HU|a\.? ?u\.?")
_FAILED_NUMBER = re.compile(r"|-|#.*|n/?a|(?:.*\W)?\d+\D{0,3}", re.IGNORECASE)
_ANY_SEPARATOR = re.compile(r"[\s;|]+|,(?=.*\.)")
_SEVERAL_SHEETS = "Several sheets hold a table of numbers. Save the one to be read as a file of its own."
_NAME_WITH_UNIT = re.compile(r'"[^"]*"|\S+(?: [\[(][^\])]{0,20}[\])])?')


def read_numbers(content: bytes) -> Table:
    """The longest table of numbers in the file, without the text above and below it."""
    (lines, (delimiter, numeric_columns)), *rivals = _find_sheets(content)

    def is_data(cells: list[str]) -> bool:
        numeric = _numeric_columns(cells)
        return numeric_columns[0] in numeric and len(numeric) >= min(2, len(numeric_columns))

    def may_be_data(line: int, cells: list[str]) -> bool:
        numeric = _numeric_columns(cells)
        if numeric_columns[0] in numeric:
            return len(cells) > 1 or delimiter in lines[line - 1].lstrip()
        return numeric == numeric_columns[1:] != () and bool(_FAILED_NUMBER.fullmatch(cells[numeric_columns[0]]))

    numbered = list(split_rows(lines, 0, delimiter))
    start = next((row for row, (_, cells) in enumerate(numbered[:_MAX_PREAMBLE_LINES]) if is_data(cells)), None)
    if start is None:
        raise InputError(f"No table of numbers starts in the first {_MAX_PREAMBLE_LINES:,} lines of this file.")
    # A damaged first or last row is kept, so that it is refused rather than taken for a title or a footer.
    while start and may_be_data(*numbered[start - 1]):
        start -= 1
    passed_over = []
    while numeric_columns[0] not in _numeric_columns(numbered[-1][1]) and not may_be_data(*numbered[-1]):
        line, _ = numbered.pop()
        parts = _ANY_SEPARATOR.split(lines[line - 1][:200].strip())
        if len(parts) == len(numeric_columns) and all(map(looks_numeric, parts)):
            passed_over.append(f"Line {line} parts its numbers in another way than the rows above it.")

    line_numbers = [line for line, _ in numbered[start:]]
    rows = [cells for _, cells in numbered[start:]]
    widths = Counter(map(len, rows))
    width = max(widths)
    check_cells(width * len(rows))
    preamble = [line for line in lines[: line_numbers[0] - 1] if split_line(line, delimiter)]
    usual_width = widths.most_common(1)[0][0]
    header = _header(preamble, delimiter, usual_width)
    if not any(header) and delimiter != WHITESPACE and 1 < numeric_columns[-1] + 1 < usual_width:
        # Closing text, such as a path with a comma in it, makes the rows wider than their header.
        header = max(header, _header(preamble, delimiter, numeric_columns[-1] + 1), key=any)
    if len(widths) > 1 or len(header) != width:
        for line, cells in zip(line_numbers, rows, strict=True):
            # An extra number shifts the columns, as does a missing one where only spaces part them.
            if any(map(looks_numeric, cells[len(header) :])) or (delimiter == WHITESPACE and len(cells) < usual_width):
                raise InputError(f"Line {line} has {len(cells)} values where the others have {usual_width}.")
            cells[:] = (cells + [""] * len(header))[: len(header)]
    problems = [_SEVERAL_SHEETS] if rivals else []
    return Table(preamble, header, rows, line_numbers, delimiter, problems, passed_over)


def _find_sheets(content: bytes) -> list[tuple[list[str], tuple[str, tuple[int, ...]]]]:
    """The lines and layout of the longest sheet, then of those that could as well be the table."""
    found = [(lines, layout) for lines in read_sheets(content) if (layout := _find_layout(lines))]
    if not found:
        raise InputError("No table of numbers was found in this file.")
    longest, *others = sorted(found, key=lambda sheet: -len(sheet[0]))
    return [longest, *(sheet for sheet in others if 2 * len(sheet[0]) > len(longest[0]) and len(sheet[1][1]) > 1)]


def _numeric_columns(cells: Sequence[str]) -> tuple[int, ...]:
    return tuple(column for column, cell in enumerate(cells) if looks_numeric(cell) or CLOCK.fullmatch(cell))


def _find_layout(lines: Sequence[str]) -> tuple[str, tuple[int, ...]] | None:
    """The delimiter that makes the most lines alike and numeric, and which of their columns are numbers."""
    filled = [line for line in lines if line.strip(" \t,;") and not COMMENT.match(line)]
    sample = filled[:: len(filled) // _SAMPLE_LINES + 1]
    candidates = []
    for order, delimiter in enumerate(DELIMITERS):
        if order and not any(delimiter in line or (delimiter == WHITESPACE and "\t" in line) for line in sample):
            continue
        rows = [split_line(line, delimiter) for line in sample]
        shapes = Counter((columns, len(cells)) for cells in rows if (columns := _numeric_columns(cells)))
        for (columns, width), count in shapes.most_common(1):
            # Commas cut "1,5;2,5" into numbers and scraps, so a split that leaves scraps counts for less.
            candidates.append(((len(columns) > 1, count * len(columns) / width, -order), (delimiter, columns)))
    return max(candidates)[1] if candidates else None


def _header(preamble: Sequence[str], delimiter: str, width: int) -> list[str]:
    """The last line above the rows that names each column, joined with its line of units if it has one."""
    plain = [line for line in preamble if not COMMENT.match(line)]
    comments = [line[comment.end() :] for line in preamble if (comment := COMMENT.match(line))]
    for lines in (plain, comments):
        candidates = [_names(line, delimiter, width) for line in lines if re.search(r"[^\W_]", line)][-2:]
        if not candidates:
            continue
        above, names = candidates[0], candidates[-1]
        if len(candidates) == 2 and len(above) >= max(width, len(names)) and any(map(_UNIT.fullmatch, names)):
            units = [unit.strip("[]()") for unit in names] + [""] * len(above)
            return [f"{name} [{unit}]" if unit else name for name, unit in zip(above, units, strict=False)]
        if len(names) == width or (len(names) > width and delimiter != WHITESPACE):
            return names
    return [""] * width


def _names(line: str, delimiter: str, width: int) -> list[str]:
    if delimiter != WHITESPACE:
        names = split_line(line, delimiter)
        if len(names) >= width:
            return names
    splits = (re.split(r"\s{2,}|\t", line.strip()), _NAME_WITH_UNIT.findall(line), split_line(line, ","))
    fitting = next((names for names in splits if len(names) == width), split_line(line, delimiter))
    return [name.strip('"') for name in fitting]
