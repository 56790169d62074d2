"""Removes a person for good: every row and byte, in one transaction."""

from django.db import transaction
from django.urls import reverse

from apps.accounts import audit
from apps.accounts.models import Role, User
from apps.core.errors import Conflict, InputError
from apps.core.locks import Lock
from apps.jobs.models import UNFINISHED, Job, JobState
from apps.jobs.services import enqueue
from apps.patients.holdings import HOLDERS
from apps.patients.mentions import Mentions, spellings_of
from apps.patients.models import Patient
from apps.uploads.removing import delete_unused

CUSTODIANS = (Role.ADMINISTRATOR,)
JOB_KIND = "patients.erase"
JOB_TEXTS = ("title", "message", "error")


def pending_erasure(patient: Patient) -> Job | None:
    return Job.objects.filter(kind=JOB_KIND, state__in=UNFINISHED, arguments__patient_id=patient.pk).first()


@transaction.atomic
def request_erasure(user: User, patient: Patient, identifier: str) -> Job:
    user.require(CUSTODIANS, patient.team_id)
    if identifier != patient.identifier:
        raise InputError("This is not the patient's identifier. Nothing was erased.", ["identifier"])
    if not Patient.objects.select_for_update(no_key=True).filter(pk=patient.pk).first():
        raise Conflict("This patient has just been removed.")
    if job := pending_erasure(patient):
        return job
    audit.record(user, "patient.erasure_requested", patient, patient.team_id)
    title, page = f"Erase patient {patient.pk}", reverse("patients")
    return enqueue(user, patient.team_id, JOB_KIND, title=title, page=page, patient_id=patient.pk, user_id=user.pk)


@transaction.atomic
def erase(user: User, patient_id: int) -> str:
    # Two erasures may rewrite one archive.
    Lock.ERASURE.hold_in_transaction(0)
    patient = Patient.objects.filter(pk=patient_id).first()
    if patient is None:
        return "Already erased."
    # A job's own lock waits for it if it is running, and otherwise keeps it from starting.
    for holder in HOLDERS:
        for job_id in holder.jobs(patient).exclude(state=JobState.SUCCEEDED).values_list("pk", flat=True):
            Lock.JOB.hold_in_transaction(job_id)
    patient = Patient.objects.select_for_update().get(pk=patient_id)
    mentions = Mentions(spellings_of(patient))
    released = {blob_id for holder in HOLDERS for blob_id in holder.erase(patient, mentions)}
    mentions.redact(Job.objects.filter(team=patient.team_id).exclude(state=JobState.RUNNING), *JOB_TEXTS)
    audit.record(user, "patient.erased", patient, patient.team_id)
    patient.delete()
    delete_unused(released)
    return "Erased."
