"""A file within a request, stored as a part while the rest of it arrives."""

from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing

from django.db import OperationalError, connection, transaction
from django.db.models import F
from django.utils import timezone

from apps.accounts.models import User
from apps.uploads import blobs, parts
from apps.uploads.models import Blob, Part

WRITERS = 2


class GrowingPart:
    def __init__(self, user: User, name: str) -> None:
        parts.discard_abandoned()
        part = parts.create(user, name, size=0)
        self.row, self.blob_id = Part.objects.filter(pk=part.pk), parts.unused_blob_id(part)
        self.size, self.writers = 0, ThreadPoolExecutor(WRITERS)
        self.writes: deque[Future[None]] = deque()

    def add(self, piece: memoryview) -> None:
        """Each piece but the last must be of whole chunks."""
        self._await_writes(leaving=WRITERS - 1)
        self.writes.append(self.writers.submit(self._write, self.size // blobs.CHUNK_BYTES, piece))
        self.size += len(piece)

    def finish(self, sha256: str) -> parts.PartFile:
        self._await_writes(leaving=0)
        self.writers.shutdown()
        with transaction.atomic():
            if not self.row.filter(offset=self.size).update(size=self.size, sha256=sha256):
                raise OperationalError("The database was restarted, and lost a piece of a file that was arriving.")
            Blob.objects.filter(pk=self.blob_id).update(size=self.size)
        return parts.PartFile(self.row.get())

    def discard(self) -> None:
        """Its bytes stay if an upload has adopted them."""
        self.writers.shutdown()
        parts.discard(self.row)

    def _await_writes(self, leaving: int) -> None:
        connection.close()  # The writers may need it.
        while len(self.writes) > leaving:
            self.writes.popleft().result()

    def _write(self, position: int, piece: memoryview) -> None:
        """No piece waits for the disk: the commit in `finish` does so for all."""
        with closing(connection), transaction.atomic(), connection.cursor() as cursor:
            cursor.execute("SET LOCAL synchronous_commit = off")
            blobs.write_chunks(self.blob_id, position, piece)
            self.row.update(offset=F("offset") + len(piece), updated_at=timezone.now())
