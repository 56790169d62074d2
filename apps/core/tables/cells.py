"""From lines to cells."""

import csv
import re
from collections.abc import Iterator, Sequence

WHITESPACE = " "
DELIMITERS = ("\t", ";", "|", WHITESPACE, ",", "\uff0c")
# "#12" is a tag and "#DIV/0!" a failed formula; neither is a comment.
COMMENT = re.compile(r'[\s"]*(?:#(?!\d|N/A|[A-Z/0]{3,6}[!?])|//|%|```)[#%\s]*')
_MAX_ROW_LINES = 50
_WORD = re.compile(r'"([^"]*)"|(\S+)')


def split_line(line: str, delimiter: str) -> list[str]:
    """Stripped cells, less the empty ones at the end."""
    if '"' not in line:
        cells = line.split() if delimiter == WHITESPACE else line.split(delimiter)
    elif delimiter == WHITESPACE:
        cells = [quoted or bare for quoted, bare in _WORD.findall(line)]
    else:
        try:
            cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
        except csv.Error:
            cells = [line]
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells


def split_rows(lines: Sequence[str], start: int, delimiter: str) -> Iterator[tuple[int, list[str]]]:
    """The line number and cells of each row from index `start` that is neither empty nor a comment."""
    index = start
    while index < len(lines):
        line, number = lines[index], index + 1
        index += 1
        if COMMENT.match(line):
            continue
        if '"' in line:
            index = row_end(lines, number - 1, delimiter)
            line = " ".join(lines[number - 1 : index])
        if cells := split_line(line, delimiter):
            yield number, cells


def row_end(lines: Sequence[str], start: int, delimiter: str) -> int:
    """The index after a row, whose cells may hold line breaks. A stray quote must not swallow the rows after it."""
    if delimiter == WHITESPACE or lines[start].count('"') % 2 == 0:
        return start + 1
    reader = csv.reader(lines[start : start + _MAX_ROW_LINES], delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        next(reader)
    except csv.Error:
        return start + 1
    return start + reader.line_num
