"""Takes the files of a request: a large ZIP straight into PostgreSQL, and all others into one temporary file."""

import hashlib
import io
import os
import tempfile
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from typing import IO, Any

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.core.files.uploadedfile import UploadedFile
from django.core.files.uploadhandler import FileUploadHandler
from django.db import DatabaseError
from django.http import HttpRequest, HttpResponse

from apps.uploads import blobs
from apps.uploads.archive import is_zip
from apps.uploads.growing import GrowingPart
from apps.uploads.room import require_room

PIECE_BYTES = 8 * blobs.CHUNK_BYTES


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


class ReceivingHandler(FileUploadHandler):
    chunk_size = 2**18
    request: Any

    @cached_property
    def spool(self) -> IO[bytes]:
        """Shared, so that thousands of files need no more than one handle."""
        return tempfile.TemporaryFile()

    def handle_raw_input(
        self, input_data: Any, META: Any, content_length: int, boundary: str, encoding: Any = None
    ) -> None:
        self.is_long = content_length > settings.DATA_UPLOAD_MAX_MEMORY_SIZE
        if self.is_long and not self.request.user.is_authenticated:
            raise RequestDataTooBig("Sign in before you send files.")
        if self.is_long and content_length <= settings.UPLOAD_MAX_BYTES:
            require_room(content_length)

    def new_file(self, field_name: str, file_name: str, *args: Any, **kwargs: Any) -> None:
        super().new_file(field_name, file_name, *args, **kwargs)
        self.digest, self.piece = hashlib.sha256(), bytearray()
        self.may_be_part = self.is_long and is_zip(file_name)
        self.part: GrowingPart | None = None

    def receive_data_chunk(self, raw_data: bytes, start: int) -> None:
        self.piece += raw_data
        if len(self.piece) < PIECE_BYTES:
            return
        if self.may_be_part and self.part is None:
            self.part = GrowingPart(self.request.user, str(self.file_name))
            self.request.own_parts.append(self.part)
        self._put_away(PIECE_BYTES)

    def file_complete(self, file_size: int) -> Any:
        self._put_away(len(self.piece))
        if self.part:
            return self.part.finish(self.digest.hexdigest())
        self.spool.flush()
        window: Any = Window(self.spool, self.spool.tell() - file_size, file_size)
        received = ReceivedFile(window, self.file_name, self.content_type, file_size)
        received.sha256 = self.digest.hexdigest()
        return received

    def _put_away(self, size: int) -> None:
        piece, self.piece = memoryview(self.piece)[:size], self.piece[size:]
        self.digest.update(piece)
        if self.part:
            self.part.add(piece)
        else:
            self.spool.write(piece)


def discarding_own_parts(get_response: Callable[[HttpRequest], HttpResponse]) -> Callable[[Any], HttpResponse]:
    """Middleware, so that a request that was refused or cut short leaves no bytes behind."""

    def respond(request: Any) -> HttpResponse:
        request.own_parts = []
        try:
            return get_response(request)
        finally:
            with suppress(DatabaseError):  # Then they expire, like any abandoned part.
                for part in request.own_parts:
                    part.discard()

    return respond
