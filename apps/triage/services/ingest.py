"""Turns a stored upload into scans and results, a batch of whole people at a time."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from django.template.defaultfilters import pluralize

from apps.core.errors import InputError
from apps.jobs.kinds import Progress
from apps.triage.models import ScanUpload
from apps.triage.services.delivery import Delivery, unpack
from apps.triage.services.filing import Sweep, file_batch
from apps.triage.services.recordings import Recording
from apps.uploads.contents import Fetched
from apps.uploads.services import reject

BYTES_PER_BATCH = 2**23
PEOPLE_PER_BATCH = 500


class Fault(NamedTuple):
    tag: str
    recording: Recording
    error: InputError


def ingest(upload: ScanUpload, progress: Progress) -> str:
    delivery = unpack(upload, upload.casualty_tag)
    upload.rejected.all().delete()
    reject(upload, delivery.rejected)
    tally = Counter[str]()
    ambiguity = None

    tags = list(dict.fromkeys([*delivery.recordings, *delivery.people]))
    done = 0
    for batch in _batches(tags, delivery):
        sweeps, faults = _read(upload, batch, delivery)
        reject(upload, [(fault.recording.main.path, str(fault.error)) for fault in faults])
        ambiguity = ambiguity or next((fault.error for fault in faults if fault.error.needs), None)
        listed = {tag: delivery.people[tag] for tag in batch if tag in delivery.people}
        tally += file_batch(upload, sweeps, _damaged(batch, delivery, sweeps, faults), listed)
        tally["read"] += len(sweeps)
        done += len(batch)
        progress(done / len(tags), f"{done:,} of {len(tags):,} people")
    if ambiguity and not tally["read"]:
        raise ambiguity
    return _summary(tally + Counter(rejected=upload.rejected.count()))


def _batches(tags: list[str], delivery: Delivery) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for tag in tags:
        batch.append(tag)
        size += sum(file.member.size for each in delivery.recordings.get(tag, ()) for file in each.files())
        if size >= BYTES_PER_BATCH or len(batch) >= PEOPLE_PER_BATCH:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def _read(upload: ScanUpload, tags: list[str], delivery: Delivery) -> tuple[list[Sweep], list[Fault]]:
    recordings = [(tag, recording) for tag in tags for recording in delivery.recordings.get(tag, ())]
    fetched = Fetched(file for _, recording in recordings for file in recording.files())
    sweeps, faults = [], []
    for tag, recording in recordings:
        try:
            spectra = recording.spectra(fetched, upload.field_unit, upload.frequency_ghz)
        except InputError as error:
            faults.append(Fault(tag, recording, error))
        else:
            sweeps += [Sweep(tag, recording, trace, spectrum) for trace, spectrum in enumerate(spectra)]
    return sweeps, faults


def _damaged(tags: list[str], delivery: Delivery, sweeps: list[Sweep], faults: list[Fault]) -> set[str]:
    """Whose scans all failed. They must show on the board, while a folder of stray documents is nobody."""
    halves_only = {tag for tag in tags if delivery.recordings.get(tag) == []}
    failed = {fault.tag for fault in faults if fault.recording.companions or fault.error.needs}
    return (halves_only | failed) - {sweep.tag for sweep in sweeps}


def _summary(tally: Counter[str]) -> str:
    stored, people, rejected = tally["stored"], tally["people"], tally["rejected"]
    parts = [f"{stored:,} new scan{pluralize(stored)} for {people:,} {pluralize(people, 'person,people')}"]
    if tally["undosed"]:
        parts.append(f"{tally['undosed']:,} without a dose so far")
    if tally["repeated"]:
        parts.append(f"{tally['repeated']:,} already stored")
    if rejected:
        parts.append(f"{rejected:,} file{pluralize(rejected)} rejected")
    return "; ".join(parts) + "."
