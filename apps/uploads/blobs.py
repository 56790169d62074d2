"""Bytes in PostgreSQL: chunked, addressed by SHA-256, and streamed in and out."""

import hashlib
import io
from collections.abc import Iterable, Iterator, Sequence
from typing import IO

from django.db import transaction

from apps.core.bulk import copy_into, fetch_binary
from apps.uploads.models import Blob, Chunk
from apps.uploads.room import require_room

CHUNK_BYTES = 2**20
CHUNKS = Chunk._meta.db_table


@transaction.atomic
def store(source: IO[bytes], sha256: str | None = None) -> Blob:
    """Stores a whole file. Pass its hash where that is known, to spare a reading."""
    size = source.seek(0, io.SEEK_END)
    if sha256 is None:
        digest = hashlib.sha256()
        for piece in _pieces(source):
            digest.update(piece)
        sha256 = digest.hexdigest()
    blob, created = Blob.objects.get_or_create(sha256=sha256, defaults={"size": size})
    if created:
        require_room(size)
        _write(blob.pk, 0, _pieces(source))
    return blob


def write_chunks(blob_id: int, first_position: int, content: memoryview) -> None:
    require_room(len(content))
    starts = range(0, len(content), CHUNK_BYTES)
    _write(blob_id, first_position, (content[start : start + CHUNK_BYTES] for start in starts))


def _write(blob_id: int, first_position: int, chunks: Iterable[bytes | memoryview]) -> None:
    rows = ((blob_id, position, chunk) for position, chunk in enumerate(chunks, first_position))
    copy_into(Chunk, ["blob", "position", "content"], rows)


def _pieces(source: IO[bytes]) -> Iterator[bytes]:
    source.seek(0)
    while piece := source.read(CHUNK_BYTES):
        yield piece


def read_ranges(blob_id: int, ranges: Sequence[tuple[int, int]]) -> list[bytes]:
    """The bytes at each (offset, length), in one query. A range that passes the end comes back short."""
    cuts = [
        (index, start // CHUNK_BYTES, max(offset - start, 0), min(offset + length - start, CHUNK_BYTES))
        for index, (offset, length) in enumerate(ranges)
        for start in range(offset - offset % CHUNK_BYTES, offset + length, CHUNK_BYTES)
    ]
    pieces: list[list[bytes]] = [[] for _ in ranges]
    if cuts:
        rows = fetch_binary(
            "SELECT cut.index, cut.position, substring(content FROM cut.start + 1 FOR cut.stop - cut.start) "
            "FROM unnest(%s::int[], %s::int[], %s::int[], %s::int[]) AS cut(index, position, start, stop) "
            f"JOIN {CHUNKS} AS chunk ON blob_id = %s AND chunk.position = cut.position",
            [*map(list, zip(*cuts, strict=True)), blob_id],
        )
        for index, _, piece in sorted(rows):
            pieces[index].append(piece)
    return [b"".join(parts) for parts in pieces]


def read(blob: Blob) -> bytes:
    return read_ranges(blob.pk, [(0, blob.size)])[0]


def stream(blob: Blob) -> Iterator[bytes]:
    for offset in range(0, blob.size, CHUNK_BYTES):
        yield from read_ranges(blob.pk, [(offset, CHUNK_BYTES)])
