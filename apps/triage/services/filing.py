"""Files a batch of measured sweeps under their owners, in one transaction."""

import hashlib
from collections import Counter, defaultdict
from collections.abc import Iterable
from datetime import datetime
from typing import NamedTuple

import numpy as np
from django.db import transaction
from django.utils import timezone

from apps.core.bulk import copy_into
from apps.triage.models import Casualty, Caution, Misfiling, Scan, ScanUpload
from apps.triage.science.manifest import Person
from apps.triage.science.pooling import MIN_SCANS
from apps.triage.science.spectrum import Spectrum
from apps.triage.science.vocabulary import Label
from apps.triage.services import resending, results, twins
from apps.triage.services.findings import Measured
from apps.triage.services.measuring import Measurement, Schedule, hold_inputs_still
from apps.uploads.services import reject

UNREADABLE = "scans that were sent could not be read: measure again"
TWO_INSTRUMENTS = "the same scans were sent for two instruments: measure again"
SCAN_COLUMNS = [*(name.removesuffix("_id") for name in Measured._fields), "file", "trace", "source"]


class Sweep(NamedTuple):
    tag: str
    file: str
    trace: int
    source: bytes
    spectrum: Spectrum


class Reading(NamedTuple):
    sweep: Sweep
    measured_at: datetime
    digest: bytes
    measurement: Measurement


@transaction.atomic
def file_batch(
    upload: ScanUpload, sweeps: list[Sweep], damaged: dict[str, bool], listed: dict[str, Person]
) -> Counter[str]:
    """`damaged` has the tags with no readable file, and whether those were surely scans. `listed` is the manifest."""
    hold_inputs_still()
    is_repeat, readings = resending.is_repeat(upload), _measure(upload, sweeps)

    tags = {sweep.tag for sweep in sweeps} | damaged.keys() | listed.keys()
    casualties = {each.tag: each for each in results.lock(upload.incident_id, tag__in=tags)}
    filing = Filing(upload, casualties.values(), is_repeat)
    misfiled = set(Misfiling.objects.filter(incident=upload.incident_id, tag__in=tags).values_list("tag", "digest"))
    if misfiled:
        readings = [each for each in readings if (each.sweep.tag, each.digest) not in misfiled]
    nobody = {tag for tag, _ in misfiled} - {each.sweep.tag for each in readings} - damaged.keys()
    # Someone whose scans all failed must show on the board, while a folder of stray documents is nobody.
    nobody |= {tag for tag, surely in damaged.items() if not surely} - listed.keys()
    newcomers = results.newcomers(upload.incident_id, sorted(tags - nobody - casualties.keys()))
    casualties |= {each.tag: each for each in newcomers}

    stored = filing.store(readings, casualties)
    doubts = filing.doubts if is_repeat else dict.fromkeys(damaged, UNREADABLE) | filing.doubts
    for tag, casualty in casualties.items():
        _note_unreadable(casualty, doubts.get(tag), upload.pk, filing.scans[casualty.pk].values())
    problems = [_take_volume(casualties[tag], row) for tag, row in listed.items() if tag in casualties]
    reject(upload, filter(None, problems))
    earlier_twins = twins.caution(upload.incident_id, casualties.values())
    scans = {pk: list(own.values()) for pk, own in filing.scans.items()} | results.stored_scans(earlier_twins)
    results.reassess([*casualties.values(), *earlier_twins], str(upload), scans)
    undosed = sum(not scan.label for scan in stored)
    return Counter(people=len(casualties), stored=len(stored), repeated=len(sweeps) - len(stored), undosed=undosed)


class Filing:
    """Adds an upload's scans to those on file, so that each counts once."""

    def __init__(self, upload: ScanUpload, casualties: Iterable[Casualty], is_repeat: bool) -> None:
        self.upload, self.is_repeat = upload, is_repeat
        on_file = results.stored_scans(casualties)
        self.scans = defaultdict(dict, {pk: {scan.digest: scan for scan in own} for pk, own in on_file.items()})
        self.uploads = ScanUpload.objects.in_bulk({scan.upload_id for own in on_file.values() for scan in own})
        self.doubts: dict[str, str] = {}

    def store(self, readings: list[Reading], casualties: dict[str, Casualty]) -> list[Measured]:
        stored, rows, upload_id = [], [], self.upload.pk
        owners = {tag: casualty.pk for tag, casualty in casualties.items()}
        for (tag, file, trace, source, _), measured_at, digest, measurement in readings:
            scan = Measured(owners[tag], upload_id, measured_at, digest, *measurement)
            own = self.scans[scan.casualty_id]
            if digest not in own or self._replaces(own[digest], scan, tag):
                own[digest] = scan
                stored.append(scan)
                rows.append((*scan, file, trace, source))
        copy_into(Scan, SCAN_COLUMNS, rows)
        return stored

    def _replaces(self, earlier: Measured, scan: Measured, tag: str) -> bool:
        first = self.uploads.get(earlier.upload_id, self.upload)
        if self.is_repeat or not resending.corrects(self.upload, first):
            return False
        if resending.is_better(scan, earlier):
            Scan.objects.filter(casualty=scan.casualty_id, digest=scan.digest).delete()
            return True
        if first.instrument_id != self.upload.instrument_id:
            self.doubts[tag] = TWO_INSTRUMENTS
        return False


def _measure(upload: ScanUpload, sweeps: list[Sweep]) -> list[Reading]:
    spectra, zone = [sweep.spectrum for sweep in sweeps], timezone.get_default_timezone()
    moments = [each.measured_at.replace(tzinfo=zone) if each.measured_at else upload.created_at for each in spectra]
    digests = [_digest(upload.incident_id, spectrum) for spectrum in spectra]
    measurements = Schedule(upload.instrument_id, upload.incident.simulated).measure(spectra, moments)
    return list(map(Reading, sweeps, moments, digests, measurements))


def _digest(incident_id: int, spectrum: Spectrum) -> bytes:
    digest = hashlib.sha256(incident_id.to_bytes(8))
    digest.update(np.ascontiguousarray(spectrum.intensity, "<f4").data)
    return digest.digest()[:16]


def _note_unreadable(casualty: Casualty, doubt: str | None, upload_id: int, scans: Iterable[Measured]) -> None:
    """Later scans lift the caution. Those that await their dose count too, as they withhold a clearance themselves."""
    if doubt:
        casualty.cautions[Caution.UNREADABLE], casualty.unreadable_in = doubt, upload_id
    elif Caution.UNREADABLE in casualty.cautions:
        later = [scan for scan in scans if scan.upload_id > casualty.unreadable_in and scan.label in (Label.VALID, "")]
        if len(later) >= MIN_SCANS:
            del casualty.cautions[Caution.UNREADABLE]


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
