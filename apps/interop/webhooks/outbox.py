"""Writes messages in the transaction of the change that they report, so none is lost and none is false."""

from collections.abc import Sequence
from typing import Any

from django.db.models import Model, Q

from apps.imaging.models import PseudoCt, Validation
from apps.interop.dicom.models import Transfer
from apps.interop.webhooks.models import Delivery, Webhook
from apps.jobs.models import Job
from apps.learning.models import TrainedModel
from apps.respiration.models import Comparison, Session
from apps.triage.models import Casualty, Incident, Instrument
from apps.uploads.models import Upload

CASUALTIES_PER_MESSAGE = 1000
# By a job's argument: the kind of row that it names, and the field that marks that row as simulated.
SUBJECTS: dict[str, tuple[type[Model], str]] = {
    "upload_id": (Upload, "simulated"),
    "incident_id": (Incident, "simulated"),
    "instrument_id": (Instrument, "simulated"),
    "model_id": (TrainedModel, "simulated"),
    "session_id": (Session, "simulated"),
    "comparison_id": (Comparison, "session__simulated"),
    "pseudo_ct_id": (PseudoCt, "simulated"),
    "validation_id": (Validation, "simulated"),
    "transfer_id": (Transfer, "pseudo_ct__simulated"),
}


def note_changed_decisions(incident_id: int, casualties: Sequence[Casualty], **_: Any) -> None:
    incident = Incident.objects.filter(pk=incident_id)
    of_its_teams = Q(team__in=incident.values("team")) | Q(team__in=incident.values("opened_to"))
    if webhooks := list(Webhook.objects.live().filter(of_its_teams, decisions=True)):
        ids = [casualty.pk for casualty in casualties]
        messages = [
            {"incident": incident_id, "casualties": ids[start : start + CASUALTIES_PER_MESSAGE]}
            for start in range(0, len(ids), CASUALTIES_PER_MESSAGE)
        ]
        _write(webhooks, "decision.changed", messages, incident.filter(simulated=True).exists())


def note_finished_job(job_id: int, **_: Any) -> None:
    row = Job.objects.filter(pk=job_id)
    if webhooks := list(Webhook.objects.live().filter(team__in=row.values("team"), jobs=True)):
        job = row.get()
        _write(webhooks, "job.finished", [{"job": job.pk, "kind": job.kind, "state": job.state}], _is_simulated(job))


def _is_simulated(job: Job) -> bool:
    return any(
        model._default_manager.filter(pk=job.arguments[argument], **{field: True}).exists()
        for argument, (model, field) in SUBJECTS.items()
        if argument in job.arguments
    )


def _write(webhooks: list[Webhook], event: str, messages: list[dict[str, Any]], simulated: bool) -> None:
    Delivery.objects.bulk_create(
        Delivery(webhook=webhook, event=event, data=message | {"simulated": simulated})
        for webhook in webhooks
        if webhook.drills or not simulated
        for message in messages
    )
