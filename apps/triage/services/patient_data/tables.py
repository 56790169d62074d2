"""A manifest, a roster or a table of labels, without one person's rows."""

import io
from collections.abc import Callable, Collection, Iterator

import xlsxwriter

from apps.core.errors import InputError
from apps.core.tables import read_records
from apps.core.tables.cells import split_line, split_rows
from apps.core.tables.sheets import read_sheets
from apps.triage.science.manifest import match_tags
from apps.triage.science.roster import COLUMNS


def without_person(
    content: bytes, tags: Collection[str], other_tags: Collection[str], is_named_in: Callable[[str], bool]
) -> bytes:
    """The same bytes if the person is not in it. A line that is no row with a tag goes if it names them."""
    try:
        sheets = read_sheets(content)
    except InputError:
        return content
    kept = [list(_kept_lines(lines, tags, other_tags, is_named_in)) for lines in sheets]
    if kept == sheets:
        return content
    return _workbook(kept) if content.startswith(b"PK") else "\n".join(kept[0]).encode()


def _kept_lines(
    lines: list[str], tags: Collection[str], other_tags: Collection[str], is_named_in: Callable[[str], bool]
) -> Iterator[str]:
    try:
        table = read_records("\n".join(lines).encode(), COLUMNS, required=["casualty"])
    except InputError:
        yield from (line for line in lines if not is_named_in(line))
        return
    column = table.header.index("casualty")
    listed = {start: "".join(cells[column : column + 1]) for start, cells in split_rows(lines, 0, table.delimiter)}
    spelled = match_tags(listed.values(), [*tags, *other_tags])
    well_formed = {start for start in table.lines if listed.get(start)}
    theirs = tagged = False
    for number, line in enumerate(lines, 1):
        # A line that starts no row continues a quoted cell of the row above.
        if number in listed:
            theirs, tagged = spelled.get(listed[number]) in tags, number in well_formed
        if not theirs and ((tagged and number in listed) or not is_named_in(line)):
            yield line


def _workbook(sheets: list[list[str]]) -> bytes:
    packed = io.BytesIO()
    with xlsxwriter.Workbook(packed, {"in_memory": True}) as workbook:
        for lines in sheets:
            sheet = workbook.add_worksheet()
            for row, line in enumerate(lines):
                for column, cell in enumerate(split_line(line, "\t")):
                    sheet.write_string(row, column, cell)
    return packed.getvalue()
