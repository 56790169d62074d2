"""A patient's breathing sessions and forecasts, in an export, a merge and an erasure."""

from collections.abc import Iterator

from django.db.models import Q, QuerySet

from apps.accounts.models import User
from apps.core.exports import csv_chunks
from apps.jobs.models import Job, JobState
from apps.patients.erasing import JOB_TEXTS
from apps.patients.mentions import Mentions
from apps.patients.merging import require_ended
from apps.patients.models import Patient
from apps.patients.packing import Entry, as_json, fields_of, originals
from apps.respiration.models import Comparison, Forecast, Session
from apps.respiration.services import forecasts, traces
from apps.uploads import contents
from apps.uploads.removing import delete_uploads


def export(user: User, patient: Patient) -> Iterator[Entry]:
    for session in Session.objects.visible_to(user).filter(patient=patient).order_by("pk"):
        folder = f"breathing/session-{session.pk}"
        yield as_json(f"{folder}/session.json", fields_of(session))
        if session.axis_count:
            yield f"{folder}/trace.csv", csv_chunks(traces.table(session))
        for files in contents.list_files(session.upload)[0] if session.upload else ():
            yield from originals(folder, files)
        for forecast in Forecast.objects.filter(comparison__session=session):
            record = fields_of(forecast) | {"comparison": fields_of(forecast.comparison)}
            yield as_json(f"{folder}/forecast-{forecast.pk}.json", record)
            if forecast.predictions_id:
                yield f"{folder}/forecast-{forecast.pk}.csv", csv_chunks(forecasts.prediction_table(forecast))


def move(gone: Patient, kept: Patient) -> None:
    require_ended(jobs(gone).filter(kind="respiration.read"))
    Session.objects.filter(patient=gone).update(patient=kept)


def jobs(patient: Patient) -> QuerySet[Job]:
    sessions = list(Session.objects.filter(patient=patient).values_list("pk", flat=True))
    readings = Q(kind="respiration.read", arguments__session_id__in=sessions)
    return Job.objects.filter(readings | Q(pk__in=_comparisons(patient).values("job")), team=patient.team_id)


def erase(patient: Patient, mentions: Mentions) -> set[int]:
    sessions = Session.objects.filter(patient=patient)
    job_ids = list(jobs(patient).values_list("pk", flat=True))
    upload_ids = list(sessions.exclude(upload=None).values_list("upload", flat=True))
    predicted = Forecast.objects.filter(comparison__in=_comparisons(patient)).exclude(predictions=None)
    released = set(predicted.values_list("predictions", flat=True))
    trainings = Job.objects.filter(team=patient.team_id, state=JobState.FAILED)
    Mentions(map(str, sessions)).redact(trainings, *JOB_TEXTS)
    sessions.delete()
    released |= delete_uploads(upload_ids)
    Job.objects.filter(pk__in=job_ids).delete()
    return released


def _comparisons(patient: Patient) -> QuerySet[Comparison]:
    return Comparison.objects.filter(Q(session__patient=patient) | Q(surrogate__patient=patient))
