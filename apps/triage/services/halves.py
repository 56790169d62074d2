"""Joins the two files of a pair that came in different uploads."""

from collections import defaultdict

from django.db.models import QuerySet, Value
from django.db.models.functions import Coalesce, NullIf

from apps.core.locks import Lock
from apps.triage.models import Casualty, Half, ScanUpload
from apps.triage.science.formats import group_files
from apps.triage.services.delivery import Delivery
from apps.triage.services.recordings import Recording
from apps.uploads.contents import StoredFile, locate
from apps.uploads.models import Rejection

WAITS = "It is kept, and will be read if the other file follows."


def join_halves(upload: ScanUpload, delivery: Delivery) -> None:
    """Matches on owner, instrument and path. Call in the transaction that plans the upload."""
    if not delivery.halves:
        return
    Lock.INCIDENT.hold_in_transaction(upload.incident_id)
    alike = Half.objects.filter(upload__incident=upload.incident_id, upload__instrument=upload.instrument_id)
    waiting: dict[str, list[Half]] = defaultdict(list)
    for half in alike.filter(tag__in=delivery.halves).order_by("pk"):
        waiting[half.tag].append(half)

    joined: set[str] = set()
    used: list[Half] = []
    kept: list[Half] = []
    for tag, new in delivery.halves.items():
        folders = {tag, *(half.first_tag for half in waiting[tag] if half.first_tag)}
        by_name = {_name(half.file, folders): half for half in waiting[tag]}
        superseded = [by_name.pop(name) for file in new if (name := _name(file.path, folders)) in by_name]
        earlier = list(by_name.values())
        files: list[StoredFile] = [*new, *(locate(half.source)[""]._replace(path=half.file) for half in earlier)]
        grouped = group_files([_name(file.path, folders) for file in files])
        for main, companions in grouped.recordings:
            indices = [main, *companions.values()]
            if max(indices) >= len(new) > min(indices):
                delivery.recordings[tag].append(
                    Recording(files[main], {suffix: files[i] for suffix, i in companions.items()})
                )
                joined.update(files[index].path for index in indices if index < len(new))
                used += [earlier[index - len(new)] for index in indices if index >= len(new)]
        Half.objects.filter(pk__in=[half.pk for half in superseded]).delete()
        kept += [
            Half(upload=upload, tag=tag, file=file.path, source=file.location())
            for file in new
            if file.path not in joined
        ]

    Half.objects.filter(pk__in=[half.pk for half in used]).delete()
    Half.objects.bulk_create(kept, batch_size=5000)
    for upload_id in {half.upload_id for half in used}:
        Rejection.objects.filter(
            upload=upload_id, file__in=[half.file for half in used if half.upload_id == upload_id]
        ).delete()
    paths = {half.file for half in kept}
    delivery.rejected = [
        (path, f"{reason} {WAITS}" if path in paths else reason)
        for path, reason in delivery.rejected
        if path not in joined
    ]


def waiting_under(casualty: Casualty) -> QuerySet[Half]:
    return Half.objects.filter(upload__incident=casualty.incident_id, tag=casualty.tag)


def refile(halves: QuerySet[Half], tag: str) -> None:
    halves.update(first_tag=Coalesce(NullIf("first_tag", Value("")), "tag"), tag=tag)


def _name(path: str, folders: set[str]) -> str:
    """The path below its owner's folder, which one upload may have kept and another lost as its root."""
    return min((f"/{path}".rpartition(f"/{folder}/")[2].lstrip("/") for folder in folders), key=len)
