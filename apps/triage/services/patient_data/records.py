"""What is on record about a patient's casualties."""

import re
from collections.abc import Iterable, Iterator

from django.utils import timezone

from apps.accounts.models import User
from apps.patients.models import Patient
from apps.patients.packing import Entry, as_json, fields_of, originals
from apps.triage.models import Casualty, Event
from apps.triage.services import halves, results
from apps.triage.services.recordings import Recording
from apps.uploads import contents
from apps.uploads.contents import StoredFile
from apps.uploads.models import Upload
from apps.uploads.removing import place_of

# Only a casualty's events tell of these. A merge puts "As TAG: " before those that it takes over.
FORMER_TAG = re.compile(r"(?:As .+?: )*(?:Corrected the tag from (.+) to .+|Merged (.+?) \([^()]+\) into .+)")
MESH_UPLOAD = re.compile(r"(?:As .+?: )*Volume of \S+ mm³ from the 3D scan .* \(upload (\d+)\), at an [^()]+")


def export(user: User, patient: Patient) -> Iterator[Entry]:
    for casualty in Casualty.objects.visible_to(user).filter(patient=patient).order_by("pk"):
        folder = f"tooth-doses/casualty-{casualty.pk}"
        history = {
            name: [fields_of(row) for row in getattr(casualty, name).order_by("pk")]
            for name in ("results", "events", "scans")
        }
        incident = {"incident": casualty.incident.name, "simulated": casualty.incident.simulated}
        yield as_json(f"{folder}/casualty.json", fields_of(casualty) | incident | history)
        for upload_id, file in {place_of(each[1]): each for each in _files(casualty)}.values():
            yield from originals(f"{folder}/upload-{upload_id}", [file])


def move(gone: Patient, kept: Patient) -> None:
    for incident_id in incident_ids(gone):
        locked = [casualty.pk for casualty in results.lock(incident_id, patient=gone)]
        Casualty.objects.filter(pk__in=locked).update(patient=kept, updated_at=timezone.now())


def incident_ids(patient: Patient) -> list[int]:
    return sorted(set(Casualty.objects.filter(patient=patient).values_list("incident", flat=True)))


def former_tags(casualties: Iterable[Casualty]) -> set[str]:
    return {found[1] or found[2] for found in _told(casualties, FORMER_TAG)}


def mesh_upload_ids(casualties: Iterable[Casualty]) -> list[int]:
    return [int(found[1]) for found in _told(casualties, MESH_UPLOAD)]


def _told(casualties: Iterable[Casualty], pattern: re.Pattern[str]) -> Iterator[re.Match[str]]:
    texts = Event.objects.filter(casualty__in=casualties).values_list("text", flat=True)
    return (found for text in texts if (found := pattern.fullmatch(text)))


def _files(casualty: Casualty) -> Iterator[tuple[int, StoredFile]]:
    for rows in (casualty.scans.all(), halves.waiting_under(casualty)):
        for upload_id, path, source in rows.order_by("pk").values_list("upload", "file", "source"):
            recording = Recording.at(path, source)
            yield upload_id, recording.main
            stem, _, ending = path.rpartition(".")
            for suffix, file in recording.companions.items():
                yield upload_id, file._replace(path=stem + (suffix.upper() if ending.isupper() else suffix))
    for upload in Upload.objects.filter(pk__in=mesh_upload_ids([casualty])):
        for files in contents.list_files(upload)[0]:
            yield from ((upload.pk, file) for file in files)
