"""Hands a series to the image import once its sender has fallen silent."""

import tempfile
import zipfile
from typing import IO

from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.core.files import File
from django.db import transaction
from django.utils import timezone

from apps.core.errors import Conflict
from apps.imaging.services import importing
from apps.imaging.services.superseding import supersede
from apps.interop.dicom.models import Arrival
from apps.jobs.kinds import Postponed
from apps.uploads import contents
from apps.uploads.contents import StoredFile

SECONDS_TO_AWAIT_A_READING = 5


@transaction.atomic
def assemble(arrival_id: int) -> str:
    arrival = Arrival.objects.select_for_update().filter(pk=arrival_id).first()
    if not (arrival and arrival.images.exists()):
        return "No images are waiting."
    _await_turn(arrival)
    earlier = _files_of_last_upload(arrival)
    deliveries = dict(arrival.images.values_list("instance_uid", "open_delivery"))
    all_sent_again = earlier.keys() <= deliveries.keys()
    broken_off = any(deliveries.values()) or (arrival.broken_off and not all_sent_again)
    count = len(earlier.keys() | deliveries.keys())
    with tempfile.TemporaryFile() as packed:
        changed = _pack(arrival, earlier, packed)
        mended = arrival.broken_off and not broken_off
        if changed or mended or not (arrival.upload and arrival.upload.series.exists()):
            arrival.broken_off = broken_off
            _import(arrival, packed, _doubt(arrival, count))
            summary = f"{count} received, and stored as upload {arrival.upload_id}."
        else:
            summary = f"These images are in upload {arrival.upload_id} already."
    arrival.images.only("pk").delete()
    arrival.job = None
    arrival.save()
    return summary


def _await_turn(arrival: Arrival) -> None:
    silence = (timezone.now() - arrival.last_image_at).total_seconds()
    if silence < settings.DICOM_QUIET_SECONDS:
        raise Postponed(settings.DICOM_QUIET_SECONDS - silence, "Waiting for more images of the series.")
    if arrival.upload and arrival.upload.job and arrival.upload.job.is_unfinished:
        raise Postponed(SECONDS_TO_AWAIT_A_READING, "Waiting until its earlier images have been read.")


def _files_of_last_upload(arrival: Arrival) -> dict[str, StoredFile]:
    archives = contents.list_files(arrival.upload)[0] if arrival.upload else []
    return {file.path.removesuffix(".dcm"): file for files in archives for file in files}


def _pack(arrival: Arrival, earlier: dict[str, StoredFile], packed: IO[bytes]) -> bool:
    """Writes the whole series as a ZIP, and answers whether it differs from the earlier files."""
    changed, kept = False, dict(earlier)
    with zipfile.ZipFile(packed, "w") as archive:
        for image_id in arrival.images.order_by("pk").values_list("pk", flat=True):
            image = arrival.images.get(pk=image_id)
            replaced = kept.pop(image.instance_uid, None)
            changed = changed or replaced is None or contents.read(replaced) != image.content
            archive.writestr(zipfile.ZipInfo(f"{image.instance_uid}.dcm"), image.content)
        for file in kept.values():
            archive.writestr(zipfile.ZipInfo(file.path), contents.read(file))
    return changed


def _doubt(arrival: Arrival, count: int) -> str:
    if arrival.broken_off:
        return "The series may be incomplete: its transfer broke off, or lost an image. Send all of it again."
    if count < arrival.announced_images:
        return f"The series may be incomplete: {count} images arrived, of an acquisition of {arrival.announced_images}."
    return ""


def _import(arrival: Arrival, packed: IO[bytes], doubt: str) -> None:
    try:
        upload = importing.upload_images(arrival.filed_by, [File(packed, "series.zip")], team=arrival.team, doubt=doubt)
    except PermissionDenied as error:
        raise Conflict("The account that files this series may no longer add images. Send it again.") from error
    if arrival.upload:
        supersede(arrival.upload, upload)
    arrival.upload = upload
