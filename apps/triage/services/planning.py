"""Cuts an upload into batches of whole people, which any worker can then take."""

import json
from collections.abc import Iterator
from typing import NamedTuple

from django.db import transaction

from apps.core.bulk import copy_into
from apps.triage.models import Batch, ScanUpload
from apps.triage.science.manifest import Person
from apps.triage.services.delivery import Delivery, unpack
from apps.triage.services.halves import join_halves
from apps.triage.services.recordings import Recording
from apps.uploads.services import reject

SMALLEST_BATCH_BYTES, LARGEST_BATCH_BYTES = 8 * 2**20, 32 * 2**20
BATCHES_OF_WHAT_IS_LEFT = 8
"""Large batches spare queries, and small ones towards the end keep every worker busy."""
PEOPLE_PER_BATCH = 500


class Plan(NamedTuple):
    recordings: dict[str, list[Recording]]
    listed: dict[str, Person]

    def packed(self) -> bytes:
        sources = {tag: [(each.main.path, each.source().hex()) for each in own] for tag, own in self.recordings.items()}
        return json.dumps([sources, self.listed]).encode()

    @classmethod
    def unpacked(cls, content: bytes) -> "Plan":
        sources, listed = json.loads(content)
        recordings = {
            tag: [Recording.at(path, bytes.fromhex(source)) for path, source in own] for tag, own in sources.items()
        }
        return cls(recordings, {tag: Person(*row) for tag, row in listed.items()})


def plan(upload: ScanUpload) -> None:
    delivery = unpack(upload, upload.casualty_tag)
    with transaction.atomic():
        join_halves(upload, delivery)
        upload.rejected.all().delete()
        reject(upload, delivery.rejected)
        copy_into(Batch, ["upload", "plan", "tally"], ((upload.pk, each.packed(), {}) for each in _plans(delivery)))


def _plans(delivery: Delivery) -> Iterator[Plan]:
    sizes = {
        tag: sum([file.member.size for each in own for file in each.files()])
        for tag, own in delivery.recordings.items()
    }
    batch, size, left = Plan({}, {}), 0, sum(sizes.values())
    for tag in dict.fromkeys([*delivery.recordings, *delivery.people]):
        if tag in delivery.people:
            batch.listed[tag] = delivery.people[tag]
        if (recordings := delivery.recordings.get(tag)) is not None:
            batch.recordings[tag] = recordings
            size += sizes[tag]
        enough = min(max(left / BATCHES_OF_WHAT_IS_LEFT, SMALLEST_BATCH_BYTES), LARGEST_BATCH_BYTES)
        if size >= enough or max(len(batch.recordings), len(batch.listed)) >= PEOPLE_PER_BATCH:
            yield batch
            batch, size, left = Plan({}, {}), 0, left - size
    if any(batch):
        yield batch
