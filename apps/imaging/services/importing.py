"""From an upload of images to stored series, each under the right patient."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

from django.db import transaction
from django.template.defaultfilters import pluralize

from apps.accounts import audit
from apps.accounts.models import Role, Team, User
from apps.accounts.scoping import owning_team
from apps.core.errors import Conflict, InputError
from apps.core.progress import Progress
from apps.imaging.models import ImageUpload, Series
from apps.imaging.services import volumes
from apps.imaging.services.identity import IdentityConflict, patient_of
from apps.jobs.services import enqueue
from apps.patients.models import Patient
from apps.uploads import contents
from apps.uploads import services as uploads
from apps.uploads.models import Upload

if TYPE_CHECKING:
    from apps.imaging.science.formats import Image, Source

IMPORTERS = (Role.OPERATOR, Role.PHYSICIST)


@transaction.atomic
def upload_images(
    user: User,
    files: Sequence[Any],
    paths: Sequence[str] = (),
    *,
    patient: Patient | None = None,
    team: Team | None = None,
    simulated: bool = False,
    doubt: str = "",
) -> ImageUpload:
    upload = ImageUpload(
        team=owning_team(user, patient.team if patient else team, IMPORTERS),
        created_by=user,
        patient=patient,
        doubt=doubt,
        simulated=simulated or bool(patient and patient.simulated),
    )
    uploads.store(upload, files, paths)
    return _queue_reading(user, upload)


@transaction.atomic
def settle(user: User, upload: ImageUpload, same_person: bool) -> ImageUpload:
    """Files the images that waited under the patient whose ID they bear, or leaves them out for good."""
    user.require(IMPORTERS, upload.team_id)
    if not ImageUpload.objects.filter(pk=upload.pk).exclude(conflict="").update(conflict="", confirmed=same_person):
        raise Conflict("Nothing in this upload waits to be settled.")
    audit.record(user, "settled", upload, upload.team_id, same_person=same_person)
    return _queue_reading(user, upload) if same_person else upload


def _queue_reading(user: User, upload: ImageUpload) -> ImageUpload:
    page = f"/imaging/?upload={upload.pk}"
    upload.job = enqueue(user, upload.team_id, "imaging.read", title="Read images", page=page, upload_id=upload.pk)
    upload.save(update_fields=["job"])
    return upload


def sources_of(upload: Upload, keeps_root: Callable[[list[str]], bool] = lambda paths: False) -> list["Source"]:
    """Starts the upload's account afresh, and lists its files."""
    archives, unreadable = contents.list_files(upload)
    upload.rejected.all().delete()
    uploads.reject(upload, unreadable)
    sources: list[Source] = []
    for files in archives:
        root = f"{files[0].root}/" if files[0].root and keeps_root([file.path for file in files]) else ""
        sources += [(root + file.path, partial(contents.read, file)) for file in files]
    return sources


def read(upload: ImageUpload, progress: Progress) -> str:
    # Imported here so that the web process does not load the image libraries.
    from apps.imaging.science.formats import Refusal, read_images

    conflicts = set()
    for found in read_images(sources_of(upload), progress):
        if isinstance(found, Refusal):
            uploads.reject(upload, [(found.file, found.reason)])
            continue
        try:
            _keep(upload, found)
        except InputError as error:
            uploads.reject(upload, [(found.paths[0], f"{found.modality} {found.description}: {error}")])
            if isinstance(error, IdentityConflict):
                conflicts.add(str(error))
    ImageUpload.objects.filter(pk=upload.pk).update(conflict=" ".join(sorted(conflicts)))
    kept, rejected = upload.series.count(), upload.rejected.count()
    return f"{kept} volume{pluralize(kept)} stored" + (f"; {rejected} rejected." if rejected else ".")


@transaction.atomic
def _keep(upload: ImageUpload, image: "Image") -> None:
    patient = patient_of(upload, image.header)
    Series.objects.get_or_create(
        upload=upload,
        file=image.paths[0],
        volume=volumes.store(image.volume),
        defaults={
            "team_id": upload.team_id,
            "patient": patient,
            "simulated": upload.simulated or patient.simulated,
            "modality": image.modality,
            "description": image.description,
            "shape": list(image.volume.voxels.shape),
            "spacing_mm": image.volume.spacing_mm.round(4).tolist(),
            "header": image.header,
            "notes": [*image.notes, upload.doubt] if upload.doubt else image.notes,
        },
    )
