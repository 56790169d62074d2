"""Takes files out of stored archives. A blob never changes, so the rest is copied into a new one."""

import struct
import tempfile
import zipfile
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import IO

from django.db.models import ForeignObjectRel

from apps.uploads import archive, blobs
from apps.uploads.archive import Member
from apps.uploads.contents import LOCATION, Fetched, StoredFile, locate
from apps.uploads.models import Archive, Blob, Chunk, Upload

BYTES_PER_FETCH = 2**24
_LOCAL_HEADER = struct.Struct("<6xH18xHH")
_ENCRYPTED_FLAG = 1

Place = tuple[int, int]
"""A member's blob and offset."""


def place_of(file: StoredFile) -> Place:
    return file.blob_id, file.member.offset


@dataclass
class Edits:
    removed: set[Place] = field(default_factory=set)
    contents: dict[Place, bytes] = field(default_factory=dict)
    paths: dict[Place, str] = field(default_factory=dict)

    def blob_ids(self) -> set[int]:
        return {blob_id for blob_id, _ in (*self.removed, *self.contents, *self.paths)}


def rewrite(upload_ids: Collection[int], files: Sequence[StoredFile], edits: Edits) -> dict[Place, StoredFile]:
    """Edits one archive, whose `files` are given, for these uploads only. Returns where each kept file lies now."""
    archives = Archive.objects.filter(upload__in=upload_ids, blob=files[0].blob_id)
    kept = [file for file in files if place_of(file) not in edits.removed]
    if not kept:
        archives.delete()
        return {}
    paths = [edits.paths.get(place_of(file), file.path) for file in kept]
    # Where one folder is left, it must not be taken for the common root and stripped.
    root = files[0].root or ("files" if archive.strip_common_root(paths) != paths else "")
    with tempfile.TemporaryFile() as spool:
        _pack(spool, kept, [f"{root}/{path}".lstrip("/") for path in paths], edits.contents)
        blob = blobs.store(spool)
        members = archive.list_members(partial(_read, spool), blob.size)
    archives.update(blob=blob)
    return {
        place_of(file): StoredFile(path, root, blob.pk, member)
        for file, path, member in zip(kept, paths, members, strict=True)
    }


def relocated(locations: bytes, moved: Mapping[Place, StoredFile]) -> bytes:
    return b"".join(moved.get(place_of(file), file).location(suffix) for suffix, file in locate(locations).items())


def places_in(locations: bytes) -> set[Place]:
    return {(blob_id, offset) for _, blob_id, offset, *_ in LOCATION.iter_unpack(locations)}


def delete_uploads(upload_ids: Collection[int]) -> set[int]:
    """Returns the blobs that they held."""
    blob_ids = set(Archive.objects.filter(upload__in=upload_ids).values_list("blob", flat=True))
    Upload.objects.filter(pk__in=upload_ids).delete()
    return blob_ids


def delete_unused(blob_ids: Iterable[int]) -> None:
    unused = set(Blob.objects.select_for_update().filter(pk__in=blob_ids).values_list("pk", flat=True))
    for relation in Blob._meta.get_fields(include_hidden=True):
        if isinstance(relation, ForeignObjectRel) and relation.related_model is not Chunk:
            name = relation.field.name
            referring = relation.field.model._base_manager.filter(**{f"{name}__in": unused})
            unused -= set(referring.values_list(name, flat=True))
    Blob.objects.filter(pk__in=unused).delete()


def _read(spool: IO[bytes], offset: int, length: int) -> bytes:
    spool.seek(offset)
    return spool.read(length)


def _pack(spool: IO[bytes], files: Sequence[StoredFile], names: Sequence[str], new: Mapping[Place, bytes]) -> None:
    with zipfile.ZipFile(spool, "w") as packed:
        for file, window, name in zip(files, _windows(files), names, strict=True):
            if place_of(file) in new:
                packed.writestr(zipfile.ZipInfo(name), new[place_of(file)])
            else:
                _copy_packed(packed, spool, name, file.member, window)


def _copy_packed(packed: zipfile.ZipFile, spool: IO[bytes], name: str, member: Member, window: memoryview) -> None:
    """Without unpacking, so that even a damaged or encrypted file stays as it came."""
    flags, *lengths = _LOCAL_HEADER.unpack(bytes(window[: _LOCAL_HEADER.size]).ljust(_LOCAL_HEADER.size, b"\0"))
    content = window[_LOCAL_HEADER.size + sum(lengths) :][: member.packed_size]
    info = zipfile.ZipInfo(name)
    info.compress_type, info.CRC, info.flag_bits = member.method, member.crc, flags & _ENCRYPTED_FLAG
    info.file_size, info.compress_size, info.header_offset = member.size, len(content), spool.tell()
    spool.write(info.FileHeader(zip64=max(member.size, len(content)) > 2**30))
    spool.write(content)
    packed.filelist.append(info)
    packed.start_dir = spool.tell()


def _windows(files: Sequence[StoredFile]) -> Iterator[memoryview]:
    start, size = 0, 0
    for end, last in enumerate(files, 1):
        size += last.member.span
        if size >= BYTES_PER_FETCH or end == len(files):
            windows = Fetched(files[start:end]).windows
            yield from (windows[file.blob_id][file.member.offset] for file in files[start:end])
            start, size = end, 0
