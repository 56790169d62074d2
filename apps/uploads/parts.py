"""Resumable files. Each grows in a blob of its own, which has no hash for a name until an upload adopts it."""

import hashlib
import uuid
from collections.abc import Sequence
from datetime import timedelta

from django.conf import settings
from django.core.exceptions import RequestDataTooBig
from django.db import IntegrityError, transaction
from django.db.models import Q, QuerySet
from django.shortcuts import get_object_or_404
from django.utils import timezone

from apps.accounts.models import User
from apps.core.errors import Conflict, InputError
from apps.uploads import blobs
from apps.uploads.models import Blob, Chunk, Part, Upload

KEPT_FOR = timedelta(days=7)
MAX_WAITING = 1000
MAX_WAITING_BYTES = 100 * 2**30
UNNAMED = "part-"


class PartFile:
    """A finished part, read like a file that came with the request."""

    def __init__(self, part: Part) -> None:
        if not part.sha256:
            raise InputError(f"Only {part.offset} of the {part.size} bytes of {part.name} have arrived.", ["parts"])
        self.part, self.name, self.size, self.position = part, part.name, part.size, 0
        self.blob_id, self.sha256 = unused_blob_id(part), part.sha256

    def read(self, size: int = -1) -> bytes:
        [content] = blobs.read_ranges(self.blob_id, [(self.position, self.size if size < 0 else size)])
        self.position += len(content)
        return content

    def seek(self, position: int) -> None:
        self.position = position

    def close(self) -> None:
        """Django closes each file of a request."""


def unused_blob_id(part: Part) -> int:
    if part.blob_id is None:
        raise Conflict(f"{part.name} has arrived already, in upload {part.upload_id}.")
    return part.blob_id


def begin(user: User, name: str, size: int, key: str = "") -> Part:
    if size > settings.UPLOAD_MAX_BYTES:
        raise RequestDataTooBig(f"One file may hold {settings.UPLOAD_MAX_BYTES // 2**30} GiB.")
    discard_abandoned()
    with transaction.atomic():
        User.objects.select_for_update(no_key=True).get(pk=user.pk)  # One at a time, so that the limits hold.
        waiting = Part.objects.filter(created_by=user, upload=None)
        if key and (begun := waiting.filter(name=name, size=size, key=key).first()):
            return begun
        sizes = [size, *waiting.values_list("size", flat=True)]
        if len(sizes) > MAX_WAITING or sum(sizes) > MAX_WAITING_BYTES:
            raise Conflict(
                f"One user may have {MAX_WAITING:,} unfinished files, of {MAX_WAITING_BYTES // 2**30} GiB in all. "
                f"Finish some first; an abandoned one is removed after {KEPT_FOR.days} days."
            )
        return create(user, name, size, key)


@transaction.atomic
def create(user: User, name: str, size: int, key: str = "") -> Part:
    blob = Blob.objects.create(sha256=UNNAMED + uuid.uuid4().hex, size=size)
    return Part.objects.create(created_by=user, name=name, size=size, key=key, blob=blob)


@transaction.atomic
def append(part: Part, offset: int, piece: bytes) -> Part:
    """Stores whatever the piece holds from the part's own offset on."""
    part = _locked(part)
    if offset + len(piece) > part.size:
        raise InputError(f"This piece passes the end of the file, which has {part.size} bytes.")
    if not offset <= part.offset < offset + len(piece):
        return part
    blob_id = unused_blob_id(part)
    first, filled = divmod(part.offset, blobs.CHUNK_BYTES)
    [begun] = blobs.read_ranges(blob_id, [(part.offset - filled, filled)])
    Chunk.objects.filter(blob_id=blob_id, position=first).delete()
    blobs.write_chunks(blob_id, first, memoryview(begun + piece[part.offset - offset :]))
    part.offset = offset + len(piece)
    if part.offset == part.size:
        digest = hashlib.sha256()
        for chunk in blobs.stream(Blob.objects.get(pk=blob_id)):
            digest.update(chunk)
        part.sha256 = digest.hexdigest()
    part.save()
    return part


def _locked(part: Part) -> Part:
    return get_object_or_404(Part.objects.select_for_update(), pk=part.pk)


def claim(files: Sequence[PartFile], upload: Upload) -> None:
    """A part enters one upload only, so a request whose answer was lost can be repeated."""
    for file in sorted(files, key=lambda file: file.part.pk):
        part = _locked(file.part)
        unused_blob_id(part)
        part.upload, part.blob = upload, None
        part.save()


def adopt(file: PartFile) -> Blob:
    """The blob with a claimed part's content: its own, now named by its hash, unless that content is stored already."""
    try:
        with transaction.atomic():
            Blob.objects.filter(pk=file.blob_id).update(sha256=file.part.sha256)
    except IntegrityError:
        return Blob.objects.get(sha256=file.part.sha256)
    return Blob.objects.get(pk=file.blob_id)


def release(files: Sequence[PartFile]) -> None:
    """Frees the bytes of the claimed parts that were not adopted."""
    Blob.objects.filter(pk__in=[file.blob_id for file in files], sha256__startswith=UNNAMED).delete()


def discard_abandoned() -> None:
    """One without a size was growing in a request when the server stopped, and nobody can go on with it."""
    now = timezone.now()
    discard(Part.objects.filter(Q(updated_at__lt=now - KEPT_FOR) | Q(size=0, updated_at__lt=now - timedelta(days=1))))


@transaction.atomic
def discard(unwanted: QuerySet[Part]) -> None:
    """Passes over a part that another request is writing or using."""
    blob_ids = dict(unwanted.select_for_update(skip_locked=True).values_list("pk", "blob"))
    Part.objects.filter(pk__in=blob_ids).delete()
    Blob.objects.filter(pk__in=[pk for pk in blob_ids.values() if pk]).delete()
