"""Joins two records of one person."""

from django.db import transaction
from django.db.models import QuerySet

from apps.accounts import audit
from apps.accounts.models import User
from apps.core.errors import Conflict, InputError
from apps.jobs.models import UNFINISHED, Job
from apps.patients.erasing import CUSTODIANS, pending_erasure
from apps.patients.holdings import HOLDERS
from apps.patients.models import Patient, Sex


@transaction.atomic
def merge(user: User, gone: Patient, into: Patient) -> Patient:
    """Returns `into`, who takes over everything. The other record is removed."""
    user.require(CUSTODIANS, gone.team_id)
    if into.pk == gone.pk or into.team_id != gone.team_id:
        raise InputError("Choose another patient of the same team.", ["into"])
    if into.simulated != gone.simulated:
        raise InputError("A simulated patient cannot be merged with a real one.", ["into"])
    both = Patient.objects.select_for_update(no_key=True).order_by("pk").in_bulk([gone.pk, into.pk])
    if len(both) < 2 or any(map(pending_erasure, both.values())):
        raise Conflict("One of the two is being erased, or has just been removed.")
    gone, kept = both[gone.pk], both[into.pk]
    for holder in HOLDERS:
        holder.move(gone, kept)
    kept.birth_date = kept.birth_date or gone.birth_date
    kept.sex = gone.sex if kept.sex == Sex.UNKNOWN else kept.sex
    kept.save()
    audit.record(user, "patient.merged", kept, kept.team_id, merged=gone.pk)
    gone.delete()
    return kept


def require_ended(jobs: QuerySet[Job]) -> None:
    """For jobs that would file their results under the record that is going."""
    if job := jobs.filter(state__in=UNFINISHED).first():
        raise Conflict(f"Job {job.pk} is still working on this patient's data. Merge once it has ended.")
