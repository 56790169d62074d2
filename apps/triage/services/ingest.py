"""Turns a stored upload into scans and results. The job's own worker and any that help it take a batch at a time."""

from collections import Counter
from typing import Any, NamedTuple

from django.db import transaction
from django.template.defaultfilters import pluralize

from apps.core.errors import InputError
from apps.jobs.kinds import Progress
from apps.jobs.services import call_for_help
from apps.triage.models import ScanUpload
from apps.triage.services.filing import Sweep, file_batch
from apps.triage.services.planning import Plan, plan
from apps.triage.services.recordings import Recording
from apps.uploads.contents import Fetched
from apps.uploads.services import reject

BATCHES_PER_HELPER = 2


class Fault(NamedTuple):
    tag: str
    recording: Recording
    error: InputError


def ingest(upload: ScanUpload, progress: Progress) -> str:
    if not upload.batches.exists():
        plan(upload)
    batches, left = upload.batches.count(), upload.batches.filter(plan__isnull=False)
    call_for_help(progress.job_id, left.count() // BATCHES_PER_HELPER)
    # Once no batch is free it waits for those in other hands, and takes over any whose worker has died.
    while take_batch(upload) or take_batch(upload, wait=True):
        done = batches - left.count()
        progress(done / batches, f"{done:,} of {batches:,} batches")

    tallies: list[dict[str, Any]] = list(upload.batches.order_by("pk").values_list("tally", flat=True))
    ambiguities = [tally.pop("ambiguity") for tally in tallies if "ambiguity" in tally]
    total = sum(map(Counter[str], tallies), Counter(rejected=upload.rejected.count()))
    if ambiguities and not total["read"]:
        raise InputError(*ambiguities[0])
    return _summary(total)


@transaction.atomic
def take_batch(upload: ScanUpload, *, wait: bool = False) -> bool:
    """Analyses one batch, and answers whether there was one."""
    batch = upload.batches.filter(plan__isnull=False).select_for_update(skip_locked=not wait).order_by("pk").first()
    if batch is None or batch.plan is None:
        return False
    planned = Plan.unpacked(bytes(batch.plan))
    sweeps, faults = _read(upload, planned)
    reject(upload, [(fault.recording.main.path, str(fault.error)) for fault in faults])
    batch.tally = dict(
        file_batch(upload, sweeps, _damaged(upload, planned, sweeps, faults), planned.listed), read=len(sweeps)
    )
    for fault in faults:
        if fault.error.needs:
            batch.tally["ambiguity"] = [str(fault.error), fault.error.needs]
    batch.plan = None
    batch.save()
    return True


def _read(upload: ScanUpload, planned: Plan) -> tuple[list[Sweep], list[Fault]]:
    recordings = [(tag, recording) for tag, own in planned.recordings.items() for recording in own]
    fetched = Fetched(file for _, recording in recordings for file in recording.files())
    sweeps, faults = [], []
    for tag, recording in recordings:
        try:
            spectra = recording.spectra(fetched, upload.field_unit, upload.frequency_ghz)
        except InputError as error:
            faults.append(Fault(tag, recording, error))
        else:
            path, source = recording.main.path, recording.source()
            sweeps += [Sweep(tag, path, trace, source, spectrum) for trace, spectrum in enumerate(spectra)]
    return sweeps, faults


def _damaged(upload: ScanUpload, planned: Plan, sweeps: list[Sweep], faults: list[Fault]) -> dict[str, bool]:
    surely_scans = {upload.casualty_tag} | {
        fault.tag for fault in faults if fault.recording.companions or fault.error.needs
    }
    unread = planned.recordings.keys() - {sweep.tag for sweep in sweeps}
    return {tag: tag in surely_scans or not planned.recordings[tag] for tag in unread}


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
