"""From bytes to lines of text."""

import re

from charset_normalizer import CharsetMatch, CharsetMatches, from_bytes

from apps.core.errors import InputError
from apps.core.tables.limits import MAX_BYTES
from apps.core.tables.workbooks import workbook_sheets

# Given every code page, the detector reads short Western and Chinese files as Korean, Arabic or Big5.
_ENCODINGS = ["utf_8", "utf_16", "utf_16_le", "utf_16_be", "utf_32", "cp1252", "gb18030"]
_COMMON_CHINESE_CHARACTER = re.compile(rb"[\xb0-\xd7][\xa1-\xfe]")
_OLD_OFFICE_MAGIC = b"\xd0\xcf\x11\xe0"


def read_sheets(content: bytes, *, exact_letters: bool = False) -> list[list[str]]:
    """The lines of each visible sheet. Text is one sheet. Tags and names need `exact_letters`; numbers do not."""
    if len(content) > MAX_BYTES:
        raise InputError(f"A table may be {MAX_BYTES >> 20} MB at most.")
    if content.startswith(_OLD_OFFICE_MAGIC):
        raise InputError("This is an old or password-protected Excel file. Save it as XLSX or CSV, with no password.")
    if content.startswith(b"PK\x03\x04"):
        return workbook_sheets(content)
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
