"""Checks stored bytes against their hashes."""

import hashlib

from django.db import DatabaseError, transaction
from django.db.models import ForeignObjectRel, QuerySet

from apps.uploads import blobs
from apps.uploads.models import Blob, Chunk
from apps.uploads.parts import UNNAMED


def hashed_blobs() -> QuerySet[Blob]:
    return Blob.objects.exclude(sha256__startswith=UNNAMED).order_by("pk")


def damage_of(blob: Blob) -> str | None:
    """What is wrong with the blob's bytes, and which rows depend on them. An erasure meanwhile is no damage."""
    fault = _fault(blob)
    if fault is None or not Blob.objects.filter(pk=blob.pk).exists():
        return None
    return f"Stored file {blob.pk} ({blob.sha256}) {fault}. Used by: {', '.join(_dependants(blob)) or 'nothing'}."


def _fault(blob: Blob) -> str | None:
    digest, size = hashlib.sha256(), 0
    try:
        with transaction.atomic():
            for piece in blobs.stream(blob):
                digest.update(piece)
                size += len(piece)
    except DatabaseError as error:
        return f"cannot be read: {error}"
    if size != blob.size:
        return f"has {size:,} of its {blob.size:,} bytes"
    return None if digest.hexdigest() == blob.sha256 else "does not match its hash"


def _dependants(blob: Blob) -> list[str]:
    return [
        f"{link.field.model._meta.verbose_name} {key}"
        for link in Blob._meta.get_fields(include_hidden=True)
        if isinstance(link, ForeignObjectRel) and link.field.model is not Chunk
        for key in link.field.model._base_manager.filter(**{link.field.name: blob}).values_list("pk", flat=True)
    ]
