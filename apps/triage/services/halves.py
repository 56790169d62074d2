"""Joins the two files of a pair that came in different uploads."""

from collections import defaultdict

from apps.core.locks import Lock
from apps.triage.models import Half, ScanUpload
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
    waiting: dict[str, dict[str, Half]] = defaultdict(dict)
    for half in alike.filter(tag__in=delivery.halves).order_by("pk"):
        waiting[half.tag][_name(half.file, half.tag)] = half

    joined: set[str] = set()
    used: list[Half] = []
    kept: list[Half] = []
    for tag, new in delivery.halves.items():
        superseded = [waiting[tag].pop(_name(file.path, tag)) for file in new if _name(file.path, tag) in waiting[tag]]
        earlier = list(waiting[tag].values())
        files: list[StoredFile] = [*new, *(locate(half.source)[""]._replace(path=half.file) for half in earlier)]
        grouped = group_files([_name(file.path, tag) for file in files])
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


def _name(path: str, tag: str) -> str:
    """The path below its owner's folder, which one upload may have kept and another lost as its root."""
    return f"/{path}".rpartition(f"/{tag}/")[2].lstrip("/")
