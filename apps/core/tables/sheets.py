"""From bytes to lines of text. A workbook's sheets become tab-separated lines, so one parser serves both."""

import io
import re
import zipfile

from charset_normalizer import CharsetMatch, CharsetMatches, from_bytes
from python_calamine import CalamineWorkbook, SheetVisibleEnum

from apps.core.errors import InputError
from apps.core.tables.numerals import unambiguous

MAX_BYTES = 256 * 2**20
MAX_CELLS = 20_000_000
# Given every code page, the detector reads short Western and Chinese files as Korean, Arabic or Big5.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb18030"]
_COMMON_CHINESE_CHARACTER = re.compile(rb"[\xb0-\xd7][\xa1-\xfe]")
_CELL_REFERENCE = re.compile(rb"""\sr\s*=\s*["']([A-Za-z]*)(\d+)""")
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"


def read_sheets(content: bytes, *, exact_letters: bool = False) -> list[list[str]]:
    """The lines of each visible sheet. Text is one sheet. Tags and names need `exact_letters`; numbers do not."""
    if len(content) > MAX_BYTES:
        raise InputError(f"A table may be {MAX_BYTES >> 20} MB at most.")
    if content.startswith(_OLD_OFFICE_MAGIC):
        raise InputError("This is an old or password-protected Excel file. Save it as XLSX or CSV, with no password.")
    if content.startswith(b"PK\x03\x04"):
        return _workbook_sheets(content)
    readings = from_bytes(content, cp_isolation=_ENCODINGS, threshold=1.0)
    # They come best first, but UTF-8 that is rich in accents is ranked below Chinese.
    decoded = max(readings, key=lambda reading: reading.encoding == "utf_8", default=None)
    if decoded is None:
        raise InputError("This is not readable text. Save the table as CSV UTF-8 or as XLSX.")
    if exact_letters and _is_doubtful(decoded, readings):
        raise InputError("This text could be Western (Windows-1252) or Chinese (GBK). Save it as CSV UTF-8 or as XLSX.")
    text = str(decoded).replace("\ufeff", "").replace("\u200b", "").replace("\0", "").rstrip("\x1a")
    return [text.replace("\r\n", "\n").replace("\r", "\n").split("\n")]


def _is_doubtful(decoded: CharsetMatch, readings: CharsetMatches) -> bool:
    """With few letters beyond ASCII to go by, the detector takes either of the two code pages for the other."""
    if decoded.encoding not in ("cp1252", "gb18030") or all(each.encoding != "gb18030" for each in readings):
        return False
    return (decoded.encoding == "gb18030") != bool(_COMMON_CHINESE_CHARACTER.search(decoded.raw))


def _workbook_sheets(content: bytes) -> list[list[str]]:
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
    """Calamine allocates a sheet's whole rectangle, and aborts the process when it cannot."""
    with zipfile.ZipFile(io.BytesIO(content)) as package:
        package.getinfo("xl/workbook.xml")
        if sum(part.file_size for part in package.infolist()) > MAX_BYTES:
            raise InputError(f"A workbook may expand to {MAX_BYTES >> 20} MB at most. Save the table as CSV.")
        cells = 0
        for part in package.infolist():
            if "sheet" not in part.filename.lower():
                continue
            rows, columns = 0, {b""}
            for reference in _CELL_REFERENCE.finditer(package.read(part)):
                columns.add(reference[1])
                rows = max(rows, int(reference[2]))
            cells += rows * max(1, *map(_column_number, columns))
    if cells > MAX_CELLS:
        raise InputError(f"The workbook spans over {MAX_CELLS:,} cells. Delete stray cells far from the table.")


def _column_number(letters: bytes) -> int:
    return sum((letter - ord("A") + 1) * 26**place for place, letter in enumerate(reversed(letters[:8].upper())))


def _cell_text(value: object) -> str:
    if isinstance(value, float):
        return unambiguous(value)
    text = re.sub(r"[\t\r\n]", " ", str(value)).strip()
    return '"' + text.replace('"', '""') + '"' if text.startswith('"') else text
