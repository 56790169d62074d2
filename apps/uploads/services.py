import shutil
import tempfile
import zipfile
from collections.abc import Iterable, Sequence
from typing import Any

from django.db import transaction

from apps.accounts import audit
from apps.core.errors import InputError
from apps.uploads import blobs, parts
from apps.uploads.archive import is_zip
from apps.uploads.models import Archive, Blob, Rejection, Upload

LOOSE_FILES = "files.zip"


@transaction.atomic
def store(upload: Upload, files: Sequence[Any], paths: Sequence[str] = ()) -> None:
    """Saves a new upload with its files. `paths` gives each its folder, which a file's own name cannot hold."""
    if paths and len(paths) != len(files):
        raise InputError(f"There are {len(files)} files but {len(paths)} paths.", needs=["paths"])
    upload.save()
    resumed = [file for file in files if isinstance(file, parts.PartFile)]
    parts.claim(resumed, upload)
    loose = []
    for path, file in zip(paths or [file.name for file in files], files, strict=True):
        if is_zip(path):
            Archive.objects.create(upload=upload, name=path, blob=_blob_of(file))
        else:
            loose.append((path, file))
    if loose:
        with tempfile.TemporaryFile() as packed:
            with zipfile.ZipFile(packed, "w") as archive:
                for path, file in loose:
                    with archive.open(zipfile.ZipInfo(path), "w", force_zip64=file.size > 2**30) as member:
                        shutil.copyfileobj(file, member, blobs.CHUNK_BYTES)
            Archive.objects.create(upload=upload, name=LOOSE_FILES, blob=blobs.store(packed))
    parts.release(resumed)
    audit.record(upload.created_by, "uploaded", upload, upload.team_id, files=len(files))


def _blob_of(file: Any) -> Blob:
    return parts.adopt(file) if isinstance(file, parts.PartFile) else blobs.store(file, getattr(file, "sha256", None))


def reject(upload: Upload, rejections: Iterable[tuple[str, str]]) -> None:
    rows = (Rejection(upload_id=upload.pk, file=file, reason=reason.replace("\0", "")) for file, reason in rejections)
    Rejection.objects.bulk_create(rows, batch_size=5000)
