"""The sheets of an XLSX workbook as tab-separated lines, so that one parser serves workbooks and text."""

import io
import re
import zipfile

from python_calamine import CalamineWorkbook, SheetVisibleEnum

from apps.core.errors import InputError
from apps.core.tables.limits import MAX_BYTES, MAX_CELLS
from apps.core.tables.numerals import unambiguous

_CELL_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)""")
_UNNUMBERED_CELL = re.compile(rb"[<:]c(?![^<>]{0,200}\sr\s*=)[\s>/]")
_ROW_START = re.compile(rb"<(?:\w{1,20}:)?row[\s>/]")
_SHARED_TEXT_START = re.compile(rb"<(?:\w{1,20}:)?si[\s>/]")
_SHARED_TEXT_USE = re.compile(rb"""t\s*=\s*["']s["'][^<]{0,200}<(?:\w{1,20}:)?v>(\d+)""")
_TOO_LARGE = f"A workbook may expand to {MAX_BYTES >> 20} MB at most. Save the table as CSV."


def workbook_sheets(content: bytes) -> list[list[str]]:
    try:
        _check_extent(content)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = [
            workbook.get_sheet_by_name(sheet.name, load_merged_cells=False).to_python(skip_empty_area=False)
            for sheet in workbook.sheets_metadata
            if sheet.visible == SheetVisibleEnum.Visible
        ]
    except InputError:
        raise
    except BaseException as error:
        # A panic in calamine is not an Exception, and its class cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise InputError("This is not a readable XLSX workbook. Save it again as XLSX or CSV.") from error
    return [["\t".join(map(_cell_text, row)) for row in rows] for rows in sheets]


def _check_extent(content: bytes) -> None:
    """Calamine allocates a sheet's whole rectangle, and a copy of a shared text for each cell that shows it. It
    aborts the process when it cannot."""
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        package.getinfo("xl/workbook.xml")
        if sum(part.file_size for part in package.infolist()) > MAX_BYTES:
            raise InputError(_TOO_LARGE)
        parts = [(part.filename.lower(), package.read(part)) for part in package.infolist()]
    sheets = [xml for _, xml in parts if b"sheetData" in xml]
    if sum(map(_cells_spanned, sheets)) > MAX_CELLS:
        raise InputError(f"The workbook spans over {MAX_CELLS:,} cells. Delete stray cells far from the table.")
    for name, shared in parts:
        if name.endswith("sharedstrings.xml"):
            sizes = dict(enumerate(map(len, _SHARED_TEXT_START.split(shared)[1:])))
            if sum(sizes.get(int(use), 0) for xml in sheets for use in _SHARED_TEXT_USE.findall(xml)) > MAX_BYTES:
                raise InputError(_TOO_LARGE)


def _cells_spanned(sheet: bytes) -> int:
    """At most. A row or a cell without a number follows the one before it."""
    last_row, columns = 0, {b""}
    for reference in _CELL_REFERENCE.finditer(sheet):
        columns.add(reference[1])
        last_row = max(last_row, int(reference[2]))
    last_column = max(map(_column_number, columns))
    if _UNNUMBERED_CELL.search(sheet):
        rows = _ROW_START.split(sheet)
        last_row += sum(not _CELL_REFERENCE.match(b" " + row[:20]) for row in rows)
        last_column += max(len(_UNNUMBERED_CELL.findall(row)) for row in rows)
    return last_row * last_column


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters[:8].upper())))


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return unambiguous(value)
    text = re.sub(r"[\t\r\n]", " ", str(value)).strip()
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text
