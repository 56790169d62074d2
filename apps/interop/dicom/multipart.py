"""The parts of a multipart/related body (RFC 2046, 5.1.1), without holding the body in memory."""

import mmap
import re
import shutil
import tempfile
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from apps.core.errors import InputError


def parts_of(stream: Any, boundary: str, longest: int) -> Iterator[bytes]:
    """Checks the whole body before it yields. A part is cut one byte after `longest`."""
    delimiter = re.compile(rb"\r\n--" + re.escape(boundary.encode()) + rb"(?:(--)|[ \t]*(?=\r\n))")
    with tempfile.TemporaryFile() as spool:
        spool.write(b"\r\n")  # The first delimiter needs no line before it.
        shutil.copyfileobj(stream, spool)
        spool.flush()
        with mmap.mmap(spool.fileno(), 0, access=mmap.ACCESS_READ) as body:
            marks = [(found.start(), found.end(), bool(found[1])) for found in delimiter.finditer(body)]
            last = next((index for index, (*_, closes) in enumerate(marks) if closes), 0)
            spans = [(body.find(b"\r\n\r\n", one[1], other[0]), other[0]) for one, other in pairwise(marks[: last + 1])]
            if not spans or any(blank_line < 0 for blank_line, _ in spans):
                raise InputError("The body is not multipart with this boundary, or is cut short.")
            for blank_line, end in spans:
                start = blank_line + 4
                yield body[start : min(end, start + longest + 1)]
