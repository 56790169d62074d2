"""Takes the files of a request into one temporary file, so that thousands of them need no more than one handle."""

import hashlib
import io
import os
import shutil
import tempfile
from functools import cached_property
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from django.http import HttpResponse, JsonResponse

from apps.core.api import DISK_FULL, error_body


def _too_large() -> str:
    return f"One upload may hold {settings.UPLOAD_MAX_BYTES // 2**30} GiB."


def refusal_by_headers(scope: dict[str, Any]) -> HttpResponse | None:
    """Django takes a whole body onto disk before any of its checks run, so the hopeless ones are refused first."""
    headers = dict(scope["headers"])
    length = int(headers.get(b"content-length", 0))
    if length > settings.UPLOAD_MAX_BYTES:
        return JsonResponse(error_body("too_large", _too_large()), status=413)
    if length > settings.DATA_UPLOAD_MAX_MEMORY_SIZE:
        if not headers.keys() & {b"authorization", b"cookie"}:
            return JsonResponse(error_body("not_authenticated", "Send a bearer token."), status=401)
        if 2 * length > shutil.disk_usage(tempfile.gettempdir()).free:
            return JsonResponse(error_body("disk_full", DISK_FULL), status=507)
    return None


class Window(io.RawIOBase):
    """A part of a file, read as if it were a whole one."""

    def __init__(self, spool: IO[bytes], start: int, size: int) -> None:
        self.spool, self.start, self.size, self.position = spool, start, size, 0

    def read(self, size: int = -1) -> bytes:
        left = max(self.size - self.position, 0)
        content = os.pread(self.spool.fileno(), left if size < 0 else min(size, left), self.start + self.position)
        self.position += len(content)
        return content

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self.position = offset + (0, self.position, self.size)[whence]
        return self.position


class ReceivedFile(UploadedFile):
    sha256: str


class SpoolingHandler(FileUploadHandler):
    chunk_size = 2**18

    @cached_property
    def spool(self) -> IO[bytes]:
        return tempfile.TemporaryFile()

    def handle_raw_input(
        self, input_data: Any, META: Any, content_length: int, boundary: str, encoding: Any = None
    ) -> None:
        if content_length > settings.UPLOAD_MAX_BYTES:
            raise RequestDataTooBig(_too_large())

    def new_file(self, *args: Any, **kwargs: Any) -> None:
        super().new_file(*args, **kwargs)
        self.digest = hashlib.sha256()

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.spool.write(raw_data)
        self.digest.update(raw_data)

    def file_complete(self, file_size: int) -> ReceivedFile:
        self.spool.flush()
        window: Any = Window(self.spool, self.spool.tell() - file_size, file_size)
        received = ReceivedFile(window, self.file_name, self.content_type, file_size)
        received.sha256 = self.digest.hexdigest()
        return received
