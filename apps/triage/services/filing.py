"""Files a batch of measured sweeps under their owners, in one transaction."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db import transaction
from django.utils import timezone

from apps.core.bulk import copy_into, fetch_binary
from apps.jobs.models import JobState
from apps.triage.models import Casualty, Caution, Misfiling, Scan, ScanUpload
from apps.triage.science.manifest import Person
from apps.triage.science.pooling import MIN_SCANS
from apps.triage.science.spectrum import Spectrum
from apps.triage.science.vocabulary import Label
from apps.triage.services import results
from apps.triage.services.findings import Measured, twin_caution
from apps.triage.services.measuring import Schedule, hold_inputs_still
from apps.triage.services.recordings import Recording
from apps.uploads.services import reject

UNREADABLE = "scans that were sent could not be read: measure again"
TWO_INSTRUMENTS = "the same scans were sent for two instruments: measure again"
SCAN_COLUMNS = [*(name.removesuffix("_id") for name in Measured._fields), "file", "trace", "source"]


class Sweep(NamedTuple):
    tag: str
    recording: Recording
    trace: int
    spectrum: Spectrum


@transaction.atomic
def file_batch(
    upload: ScanUpload, sweeps: list[Sweep], damaged: dict[str, bool], listed: dict[str, Person]
) -> Counter[str]:
    """`damaged` has the tags with no readable file, and whether those were surely scans. `listed` is the manifest."""
    hold_inputs_still()
    moments = _moments(sweeps, upload.created_at)
    schedule = Schedule(upload.instrument_id, upload.incident.simulated)
    measurements = schedule.measure([sweep.spectrum for sweep in sweeps], moments)
    digests = [_digest(upload.incident_id, sweep.spectrum) for sweep in sweeps]

    tags = {sweep.tag for sweep in sweeps} | damaged.keys() | listed.keys()
    casualties = {each.tag: each for each in results.lock(upload.incident_id, tag__in=tags)}
    misfiled = set(Misfiling.objects.filter(incident=upload.incident_id, tag__in=tags).values_list("tag", "digest"))
    wanted = {sweep.tag for sweep, digest in zip(sweeps, digests, strict=True) if (sweep.tag, digest) not in misfiled}
    given_up = {tag for tag, _ in misfiled} - wanted - casualties.keys()
    # Someone whose scans all failed must show on the board, while a folder of stray documents is nobody.
    given_up |= {tag for tag, surely in damaged.items() if not surely} - listed.keys() - casualties.keys()
    known_before = results.stored_scans(casualties.values())
    casualties |= {
        each.tag: each for each in results.newcomers(upload.incident_id, sorted(tags - given_up - casualties.keys()))
    }
    known = {each.pk: {scan.digest: scan for scan in known_before.get(each.pk, ())} for each in casualties.values()}
    earlier_uploads = ScanUpload.objects.in_bulk({scan.upload_id for scans in known_before.values() for scan in scans})
    is_repeat = _is_repeat(upload)
    doubted = {} if is_repeat else dict.fromkeys(damaged.keys() - given_up, UNREADABLE)
    rows, owners, tally = [], {}, Counter(people=len(casualties))
    for sweep, moment, digest, measurement in zip(sweeps, moments, digests, measurements, strict=True):
        if misfiled and (sweep.tag, digest) in misfiled:
            tally["repeated"] += 1
            continue
        casualty = casualties[sweep.tag]
        scan = Measured(casualty.pk, upload.pk, moment, digest, *measurement)
        if earlier := known[casualty.pk].get(digest):
            first = earlier_uploads.get(earlier.upload_id, upload)
            is_correction = not is_repeat and first.pk < upload.pk and _choices(first) != _choices(upload)
            if not (is_correction and _is_better(scan, earlier)):
                if is_correction and first.instrument_id != upload.instrument_id:
                    doubted[sweep.tag] = TWO_INSTRUMENTS
                tally["repeated"] += 1
                continue
            Scan.objects.filter(casualty=casualty, digest=digest).delete()
        known[casualty.pk][digest] = scan
        rows.append((*scan, sweep.recording.main.path, sweep.trace, sweep.recording.source()))
        owners[digest, casualty.pk] = sweep
        tally["undosed"] += not scan.label
    copy_into(Scan, SCAN_COLUMNS, rows)

    for tag, casualty in casualties.items():
        if tag in doubted:
            casualty.cautions[Caution.UNREADABLE], casualty.unreadable_in = doubted[tag], upload.pk
        elif Caution.UNREADABLE in casualty.cautions and _measured_again(casualty, known[casualty.pk].values()):
            del casualty.cautions[Caution.UNREADABLE]
    problems = [_take_volume(casualties[tag], row) for tag, row in listed.items() if tag not in given_up]
    reject(upload, filter(None, problems))
    earlier_twins = _mark_twins(owners, {casualty.pk: casualty for casualty in casualties.values()})
    scans = {pk: list(scans.values()) for pk, scans in known.items()} | results.stored_scans(earlier_twins)
    results.reassess([*casualties.values(), *earlier_twins], str(upload), scans)
    return tally + Counter(stored=len(rows))


def _moments(sweeps: list[Sweep], uploaded_at: datetime) -> list[datetime]:
    zone = timezone.get_default_timezone()
    clocks = (sweep.spectrum.measured_at for sweep in sweeps)
    return [clock.replace(tzinfo=zone) if clock else uploaded_at for clock in clocks]


def _digest(incident_id: int, spectrum: Spectrum) -> bytes:
    digest = hashlib.sha256(incident_id.to_bytes(8))
    digest.update(np.ascontiguousarray(spectrum.intensity, "<f4").data)
    return digest.digest()[:16]


def _choices(upload: ScanUpload) -> dict[str, object]:
    return {name: getattr(upload, name) for name in ("instrument_id", "field_unit", "frequency_ghz")}


def _is_repeat(upload: ScanUpload) -> bool:
    """Whether these very files were sent in this very way before. Then they must undo nothing that followed."""
    alike = ScanUpload.objects.filter(
        incident=upload.incident_id, casualty_tag=upload.casualty_tag, pk__lt=upload.pk, **_choices(upload)
    ).exclude(job__state__in=[JobState.FAILED, JobState.CANCELLED])
    return all(alike.filter(archives__blob=archive.blob_id).exists() for archive in upload.archives.all())


def _is_better(scan: Measured, earlier: Measured) -> bool:
    return not earlier.label or (scan.label == Label.VALID and scan.features != earlier.features)


def _measured_again(casualty: Casualty, scans: Iterable[Measured]) -> bool:
    """Scans that still await their dose count too, since they withhold a clearance by themselves."""
    return (
        sum(scan.upload_id > casualty.unreadable_in and scan.label in (Label.VALID, "") for scan in scans) >= MIN_SCANS
    )


def _take_volume(casualty: Casualty, row: Person) -> tuple[str, str] | None:
    """Takes a manifest's volume unless it would undo a correction, which is returned as a rejection."""
    volume = row.tooth_volume_mm3
    if not volume or volume == casualty.tooth_volume_mm3:
        return None
    if casualty.tooth_volume_mm3 and (casualty.volume_by_hand or volume in casualty.manifest_volumes):
        kept = f"{casualty.tag} keeps the corrected volume of {casualty.tooth_volume_mm3:g} mm³, not {volume:g}."
        return "manifest", f"{kept} If that is wrong, change it on the casualty's page."
    casualty.tooth_volume_mm3 = volume
    casualty.manifest_volumes.append(volume)
    return None


def _mark_twins(new: dict[tuple[bytes, int], Sweep], batch: dict[int, Casualty]) -> list[Casualty]:
    """Cautions both people who share a scan, and returns those among them who are not in the batch."""
    shared = fetch_binary(
        "SELECT new.digest, new.owner, twin.casualty_id FROM unnest(%s::bytea[], %s::bigint[]) AS new(digest, owner), "
        f"LATERAL (SELECT casualty_id FROM {Scan._meta.db_table} AS scan "
        "WHERE scan.digest = new.digest AND casualty_id <> new.owner LIMIT 1) AS twin",
        [[digest for digest, _ in new], [owner for _, owner in new]],
    )
    pairs = {(owner, twin) for digest, owner, twin in shared if np.ptp(new[digest, owner].spectrum.intensity)}
    others = Casualty.objects.in_bulk({twin for _, twin in pairs} - batch.keys())
    everyone = batch | others
    for pair in sorted(pairs):
        for one, other in (pair, pair[::-1]):
            everyone[one].cautions.setdefault(Caution.TWIN, twin_caution(everyone[other].tag))
    return list(others.values())
