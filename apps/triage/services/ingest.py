"""Turns a stored upload into scans and results, a batch of whole people at a time."""

import hashlib
from collections import Counter
from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db import transaction
from django.template.defaultfilters import pluralize
from django.utils import timezone

from apps.core.bulk import copy_into
from apps.core.errors import InputError
from apps.jobs.kinds import Progress
from apps.triage.models import Casualty, Scan, ScanUpload
from apps.triage.science.spectrum import Spectrum
from apps.triage.services import results
from apps.triage.services.measuring import Schedule, hold_inputs_still
from apps.triage.services.recordings import Delivery, Recording, unpack
from apps.triage.services.results import Measured
from apps.uploads.contents import Fetched
from apps.uploads.services import reject

BYTES_PER_BATCH = 2**23
PEOPLE_PER_BATCH = 500
SCAN_COLUMNS = [*(name.removesuffix("_id") for name in Measured._fields), "file", "trace", "source"]


class Sweep(NamedTuple):
    tag: str
    recording: Recording
    trace: int
    spectrum: Spectrum


def ingest(upload: ScanUpload, progress: Progress) -> str:
    delivery = unpack(upload, upload.casualty_tag)
    upload.rejected.all().delete()
    reject(upload, delivery.rejected)
    tally = Counter(rejected=len(delivery.rejected))
    ambiguity = None

    tags = list(dict.fromkeys([*delivery.recordings, *delivery.people]))
    done = 0
    for batch in _batches(tags, delivery):
        sweeps, faults = _read(upload, batch, delivery)
        reject(upload, [(path, str(error)) for path, error in faults])
        ambiguity = ambiguity or next((error for _, error in faults if error.needs), None)
        tally += _store(upload, batch, sweeps, delivery) + Counter(rejected=len(faults), read=len(sweeps))
        done += len(batch)
        progress(done / len(tags), f"{done:,} of {len(tags):,} people")
    if ambiguity and not tally["read"]:
        raise ambiguity
    return _summary(tally)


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


def _read(upload: ScanUpload, tags: list[str], delivery: Delivery) -> tuple[list[Sweep], list[tuple[str, InputError]]]:
    recordings = [(tag, recording) for tag in tags for recording in delivery.recordings.get(tag, ())]
    fetched = Fetched(file for _, recording in recordings for file in recording.files())
    sweeps, faults = [], []
    for tag, recording in recordings:
        try:
            spectra = recording.spectra(fetched, upload.field_unit, upload.frequency_ghz)
        except InputError as error:
            faults.append((recording.main.path, error))
        else:
            sweeps += [Sweep(tag, recording, trace, spectrum) for trace, spectrum in enumerate(spectra)]
    return sweeps, faults


@transaction.atomic
def _store(upload: ScanUpload, tags: list[str], sweeps: list[Sweep], delivery: Delivery) -> Counter[str]:
    hold_inputs_still()
    moments = _moments(sweeps, upload.created_at)
    schedule = Schedule(upload.instrument_id, upload.incident.simulated)
    measurements = schedule.measure([sweep.spectrum for sweep in sweeps], moments)

    # Someone whose every scan is damaged must show as not measured; a folder of stray documents is nobody.
    scanned = {sweep.tag for sweep in sweeps}
    people = [
        tag
        for tag in tags
        if tag in scanned
        or tag in delivery.people
        or tag == upload.casualty_tag
        or any(recording.companions for recording in delivery.recordings[tag])
    ]
    casualties = _register(upload, people, delivery)
    id_of = {casualty.tag: casualty.pk for casualty in casualties}
    known = {pk: {scan.digest: scan for scan in scans} for pk, scans in results.stored_scans(casualties).items()}
    same_choices = _sent_alike(upload, {scan.upload_id for scans in known.values() for scan in scans.values()})

    rows, tally = [], Counter[str]()
    for sweep, moment, measurement in zip(sweeps, moments, measurements, strict=True):
        scan = Measured(id_of[sweep.tag], upload.pk, moment, _digest(sweep.spectrum), *measurement)
        earlier = known[scan.casualty_id].get(scan.digest)
        if earlier and not _corrects(scan, earlier, same_choices):
            tally["repeated"] += 1
            continue
        if earlier:
            Scan.objects.filter(casualty=scan.casualty_id, digest=scan.digest).delete()
        known[scan.casualty_id][scan.digest] = scan
        rows.append((*scan, sweep.recording.main.path, sweep.trace, sweep.recording.source()))
        tally["stored"] += 1
        tally["undosed"] += not scan.label
    copy_into(Scan, SCAN_COLUMNS, rows)
    results.reassess(casualties, str(upload), {pk: list(scans.values()) for pk, scans in known.items()})
    return tally + Counter(people=len(casualties))


def _moments(sweeps: list[Sweep], uploaded_at: datetime) -> list[datetime]:
    zone = timezone.get_default_timezone()
    return [
        sweep.spectrum.measured_at.replace(tzinfo=zone) if sweep.spectrum.measured_at else uploaded_at
        for sweep in sweeps
    ]


def _digest(spectrum: Spectrum) -> bytes:
    return hashlib.sha256(np.ascontiguousarray(spectrum.intensity, "<f4").data).digest()[:16]


def _corrects(scan: Measured, earlier: Measured, same_choices: set[int]) -> bool:
    """Whether a scan that got no dose has been sent again with another instrument, unit or frequency."""
    if earlier.label or earlier.upload_id == scan.upload_id:
        return False
    return bool(scan.label) or earlier.upload_id not in same_choices


def _sent_alike(upload: ScanUpload, upload_ids: set[int]) -> set[int]:
    choices = {name: getattr(upload, name) for name in ("instrument_id", "field_unit", "frequency_ghz")}
    return set(ScanUpload.objects.filter(pk__in=upload_ids, **choices).values_list("pk", flat=True))


def _register(upload: ScanUpload, tags: list[str], delivery: Delivery) -> list[Casualty]:
    """Creates and locks the casualties, and takes from the manifest each volume that it has not given before."""
    new = [Casualty(incident_id=upload.incident_id, tag=tag) for tag in sorted(tags)]
    Casualty.objects.bulk_create(new, ignore_conflicts=True)
    casualties = results.lock(Casualty.objects.filter(incident=upload.incident_id, tag__in=tags))
    changed = []
    for casualty in casualties:
        person = delivery.people.get(casualty.tag)
        if person and person.tooth_volume_mm3 and person.tooth_volume_mm3 not in casualty.manifest_volumes:
            casualty.tooth_volume_mm3 = person.tooth_volume_mm3
            casualty.manifest_volumes.append(person.tooth_volume_mm3)
            changed.append(casualty)
    results.save(changed, ["tooth_volume_mm3", "manifest_volumes"])
    return casualties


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
