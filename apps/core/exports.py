"""Downloads that stream, and tables in which users' text stays text."""

import csv
import io
from collections.abc import AsyncIterator, Iterable, Iterator, Sequence
from importlib.metadata import version
from itertools import islice
from typing import Any

from asgiref.sync import sync_to_async
from django.core.handlers.asgi import ASGIRequest
from django.http import StreamingHttpResponse
from django.utils.http import content_disposition_header
from rest_framework.request import Request

NOTICE = "radweb is research and emergency-preparedness software, not a certified medical device."
SIMULATED = "Simulated data: nothing here describes a real person or measurement."
SOFTWARE = f"radweb {version('radweb')}"
PDF_TYPE = "application/pdf"
XLSX_TYPE = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
CSV_TYPE = "text/csv; charset=utf-8"
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")
ROWS_PER_CHUNK = 5000


def download(request: Request, chunks: Iterator[bytes], filename: str, content_type: str) -> StreamingHttpResponse:
    # Under ASGI, Django would read a plain iterator whole before sending any of it.
    content = _asynchronously(chunks) if isinstance(request._request, ASGIRequest) else chunks
    disposition = content_disposition_header(True, filename)
    return StreamingHttpResponse(content, content_type, headers={"Content-Disposition": disposition})


async def _asynchronously(chunks: Iterator[bytes]) -> AsyncIterator[bytes]:
    while (chunk := await sync_to_async(lambda: next(chunks, None))()) is not None:
        yield chunk


def csv_chunks(rows: Iterable[Sequence[Any]]) -> Iterator[bytes]:
    remaining = iter(rows)
    while batch := list(islice(remaining, ROWS_PER_CHUNK)):
        text = io.StringIO()
        csv.writer(text).writerows(
            [f"'{cell}" if isinstance(cell, str) and cell.startswith(FORMULA_STARTS) else cell for cell in row]
            for row in batch
        )
        yield text.getvalue().encode()
