"""Tables whose columns are known by name, such as manifests."""

import re
import unicodedata
from collections.abc import Collection, Mapping, Sequence

from apps.core.errors import InputError
from apps.core.tables.cells import COMMENT, DELIMITERS, WHITESPACE, split_line, split_rows
from apps.core.tables.sheets import read_sheets
from apps.core.tables.table import Table

_HEADER_SEARCH_LINES = 100
_MAX_HEADER_LENGTH = 10_000
_SUMMARY_ROWS = frozenset(("total", "totals", "grandtotal", "sum", "mean", "average", "合计", "总计"))


def column_key(name: str) -> str:
    """Equal for `tooth_volume_mm3` and `Tooth volume (mm³)`."""
    return re.sub(r"[\W_]", "", unicodedata.normalize("NFKC", name).casefold())


def read_records(content: bytes, columns: Mapping[str, Collection[str]], required: Sequence[str]) -> Table:
    """`columns` maps each name to its synonyms. In the header, the columns that were found have those names."""
    names = {column_key(synonym): name for name, synonyms in columns.items() for synonym in (name, *synonyms)}
    found = [(place, lines) for lines in read_sheets(content) if (place := _find_header(lines, names, set(required)))]
    if not found:
        raise InputError(f"No header row was found. The table needs one that names {' and '.join(required)}.")
    # A cover sheet may mention a column too; the table is on the sheet that names most.
    (known, index, delimiter), lines = max(found, key=lambda sheet: sheet[0][0])
    header = _column_names(lines[index], delimiter, names)
    for name in columns:
        if header.count(name) > 1:
            raise InputError(f"Line {index + 1}: two columns stand for {name}. Remove or rename one.")

    table = Table([line for line in lines[:index] if line.strip()], header, [], [], delimiter)
    if sum(other[0] == known for other, _ in found) > 1:
        table.problems.append("Several sheets hold such a table, and only the first was read. Put all rows on one.")
    first_cell = split_line(lines[index], delimiter)[:1]
    for line, cells in split_rows(lines, index + 1, delimiter):
        if len(cells) > len(header) or (delimiter == WHITESPACE and len(cells) < len(header)):
            advice = " Write decimals with a point, or put the cell in quotes." if delimiter == "," else ""
            table.problems.append(f"Line {line}: {len(cells)} cells under {len(header)} column names.{advice}")
        elif len(header) > 1 and " " in cells[0] and delimiter not in lines[line - 1]:
            table.problems.append(f"Line {line}: {cells[0][:40]!r} was taken for a note, not a row.")
        elif cells[:1] != first_cell or _column_names(lines[line - 1], delimiter, names) != header:
            table.rows.append(cells + [""] * (len(header) - len(cells)))
            table.lines.append(line)
    while table.rows and column_key(table.rows[-1][0]) in _SUMMARY_ROWS:
        del table.rows[-1], table.lines[-1]
    return table


def _column_names(line: str, delimiter: str, names: Mapping[str, str]) -> list[str]:
    if delimiter == WHITESPACE and (comment := COMMENT.match(line)):
        line = line[comment.end() :]
    return [names.get(column_key(cell), cell) for cell in split_line(line, delimiter)]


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
            header = _column_names(line, delimiter, names)
            known = wanted.intersection(header)
            if delimiter == WHITESPACE and (len(known) < 2 or re.search(r"[,;|\t]", line.strip())):
                continue
            if known >= required:
                rank = (len(known), not COMMENT.match(line), -index, -order)
                candidates.append((rank, (len(known), index, delimiter)))
    return max(candidates)[1] if candidates else None
