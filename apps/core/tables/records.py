"""Tables whose columns are known by name, such as manifests."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence
from itertools import pairwise

from apps.core.errors import InputError
from apps.core.tables.cells import COMMENT, DELIMITERS, WHITESPACE, row_end, split_line, split_rows
from apps.core.tables.limits import check_cells
from apps.core.tables.sheets import read_sheets
from apps.core.tables.table import Table

_HEADER_SEARCH_LINES = 100
_MAX_HEADER_LENGTH = 10_000
_TOTALS = frozenset(("total", "totals", "subtotal", "grand total", "gesamt", "合计", "总计"))
_SUMMARIES = frozenset(("total", "totals", "grandtotal", "sum", "summe", "mean", "average"))
_ANY_DELIMITER = re.compile(f"[{''.join(DELIMITERS)}]")
_COMMA_ADVICE = " Write decimals with a point, or put the cell in quotes."


def column_key(name: str) -> str:
    """Equal for `tooth_volume_mm3` and `Tooth volume (mm³)`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def read_records(content: bytes, columns: Mapping[str, Collection[str]], required: Sequence[str]) -> Table:
    """`columns` maps each name to its synonyms. In the header, the columns that were found have those names.

    The first of `required` says whom or what a row is about.
    """
    names = {column_key(synonym): name for name, synonyms in columns.items() for synonym in (name, *synonyms)}
    sheets = read_sheets(content, exact_letters=True)
    found = [(place, lines) for lines in sheets if (place := _find_header(lines, names, set(required)))]
    if not found:
        raise InputError(f"No header row was found. The table needs one that names {' and '.join(required)}.")
    # A cover sheet may mention a column too; the table is on the sheet that names most.
    (known, index, delimiter), lines = max(found, key=lambda sheet: sheet[0][0])
    written = _header_cells(lines, index, delimiter)
    header = _column_names(written, names)
    for name in columns:
        if header.count(name) > 1:
            raise InputError(f"Line {index + 1}: two columns stand for {name}. Remove or rename one.")
    check_cells(len(header) * sum(map(bool, lines)))

    table = Table([line for line in lines[:index] if line.strip()], header, [], [], delimiter)
    if sum(other[0] >= min(known, 2) for other, _ in found) > 1:
        table.problems.append(
            f"Several sheets hold such a table, and only sheet {sheets.index(lines) + 1} was read. Put all rows on one."
        )
    subject = header.index(required[0])
    titles = {title.lower() for title in (written[subject], required[0], *columns[required[0]])}
    _add_rows(table, lines, index, subject, titles, names)
    return table


def _add_rows(
    table: Table, lines: Sequence[str], index: int, subject: int, titles: set[str], names: Mapping[str, str]
) -> None:
    """From below the header at `index`. Only a row that holds one of the subject's `titles` can be another header."""
    header, delimiter = table.header, table.delimiter
    start = row_end(lines, index, delimiter)
    rows = list(split_rows(lines, start, delimiter))
    in_header = "".join(lines[index:start]).count(delimiter)
    # Some programs close every row with a separator.
    separators = max(in_header, min((lines[line - 1].count(delimiter) for line, _ in rows), default=0))
    for line, cells in rows:
        if not titles.isdisjoint(map(str.lower, cells)):
            as_header = _column_names(cells, names)
            if as_header == header:
                continue
            if len(set(names.values()).intersection(as_header)) > 1:
                table.problems.append(f"Line {line}: another header starts here, so the rows below it were not read.")
                break
        if fault := _fault(table, cells, lines, line - 1, separators, subject):
            table.problems.append(f"Line {line}: {fault}")
        elif cells[0].lower().rstrip(":") not in _TOTALS:
            table.rows.append(cells + [""] * (len(header) - len(cells)))
            table.lines.append(line)
    while table.rows and _is_summary(table.rows[-1], subject):
        del table.rows[-1], table.lines[-1]
    table.passed_over = _commented_out(table, lines, start)


def _fault(table: Table, cells: list[str], lines: Sequence[str], index: int, separators: int, subject: int) -> str:
    """Why the cells may not stand under their own column names. A row usually has so many `separators`."""
    line, delimiter, width = lines[index], table.delimiter, len(table.header)
    if len(cells) > width or (delimiter == WHITESPACE and len(cells) < width):
        return f"{len(cells)} cells under {width} column names.{_COMMA_ADVICE if delimiter == ',' else ''}"
    if width > 1 and delimiter not in line and _ANY_DELIMITER.search(cells[0]):
        return f"{cells[0][:40]!r} was taken for a note, not a row."
    if '"' in line:
        end = row_end(lines, index, delimiter)
        if end > index + 1 and all(part.count(delimiter) == separators > 0 for part in lines[index:end]):
            return f"a quotation mark joins the rows down to line {end}, so they were not read. Remove it."
    elif delimiter == "," and line.count(",") > separators:
        for column, pair in enumerate(pairwise(cells)):
            if subject not in (column, column + 1) and all(map(str.isdigit, pair)):
                return f"{','.join(pair)[:40]!r} could be one number or two.{_COMMA_ADVICE}"
    return ""


def _is_summary(cells: list[str], subject: int) -> bool:
    """Sum and Mean are also surnames, so beside a tag they are not summaries."""
    return column_key(cells[subject] or cells[0]) in _SUMMARIES


def _commented_out(table: Table, lines: Sequence[str], start: int) -> list[str]:
    """A row whose first cell is a tag such as #A1, or a remark such as "# redo", reads as a comment."""
    return [
        f"Line {number}: {line[:40]!r} was taken for a comment. If it is a row, remove the mark that starts it."
        for number, line in enumerate(lines[start:], start + 1)
        if COMMENT.match(line)
        and table.delimiter != WHITESPACE
        and line.count(table.delimiter) >= len(table.header) - 1
        and len(split_line(line, table.delimiter)) > 1
    ]


def _header_cells(lines: Sequence[str], index: int, delimiter: str) -> list[str]:
    line = " ".join(lines[index : row_end(lines, index, delimiter)])
    if delimiter == WHITESPACE and (comment := COMMENT.match(line)):
        line = line[comment.end() :]
    return split_line(line, delimiter)


def _column_names(cells: Sequence[str], names: Mapping[str, str]) -> list[str]:
    return [names.get(column_key(cell), cell) for cell in cells]


def _find_header(lines: Sequence[str], names: Mapping[str, str], required: set[str]) -> tuple[int, int, str] | None:
    """How many known columns the header names, its index and its delimiter. A title may name a column too."""
    wanted = set(names.values())
    candidates = []
    for index, line in enumerate(lines[:_HEADER_SEARCH_LINES]):
        if len(line) > _MAX_HEADER_LENGTH:
            continue
        for order, delimiter in enumerate(DELIMITERS):
            if delimiter not in line and delimiter != ",":
                continue
            header = _column_names(_header_cells(lines, index, delimiter), names)
            known = wanted.intersection(header)
            if delimiter == WHITESPACE and (len(known) < 2 or re.search(r"[,;|\t]", line.strip())):
                continue
            if known >= required:
                rank = (len(known), not COMMENT.match(line), -index, -order)
                candidates.append((rank, (len(known), index, delimiter)))
    return max(candidates)[1] if candidates else None
