"""Runs a job, once, however many messages name it."""

import logging
from datetime import timedelta
from typing import Any

from django.db import InterfaceError, OperationalError, connection, transaction
from django.db.models.functions import Now

from apps.core.errors import Conflict, InputError
from apps.core.locks import Lock
from apps.jobs.kinds import KINDS, Cancelled, Postponed, Progress
from apps.jobs.models import Job, JobState
from apps.jobs.signals import job_finished

logger = logging.getLogger(__name__)


def failure(code: str, detail: str, needs: list[str] | None = None) -> dict[str, Any]:
    return {"state": JobState.FAILED, "error": {"code": code, "detail": detail, "needs": needs or []}}


@transaction.atomic
def finish(job_id: int, **outcome: Any) -> None:
    Job.objects.filter(pk=job_id).update(**outcome, finished_at=Now())
    job_finished.send(Job, job_id=job_id)


def run(job_id: int) -> None:
    try:
        if not Lock.JOB.try_hold(job_id):
            return
        row = Job.objects.filter(pk=job_id)
        if row.filter(state=JobState.QUEUED, postponed_until=None).update(state=JobState.RUNNING, started_at=Now()):
            outcome = _outcome(row.get())
            if outcome["state"] == JobState.QUEUED:
                row.update(**outcome)
            else:
                finish(job_id, **outcome)
        Lock.JOB.release(job_id)
    except (OperationalError, InterfaceError):
        logger.exception("The database failed during job %s, which is left to the sweeper.", job_id)
        connection.close()


def help_with(job_id: int) -> None:
    running = Job.objects.filter(pk=job_id, state=JobState.RUNNING, cancel_requested=False)
    while (job := running.first()) and (share := KINDS[job.kind].share) and share(**job.arguments):
        pass


def _outcome(job: Job) -> dict[str, Any]:
    try:
        summary = KINDS[job.kind].work(Progress(job.pk), **job.arguments)
    except (OperationalError, InterfaceError):
        raise
    except Cancelled:
        return {"state": JobState.CANCELLED}
    except Postponed as wait:
        if Job.objects.filter(pk=job.pk, cancel_requested=True).exists():
            return {"state": JobState.CANCELLED}
        until = Now() + timedelta(seconds=wait.seconds)
        return {"state": JobState.QUEUED, "message": str(wait), "postponed_until": until}
    except InputError as error:
        return failure("refused", str(error), error.needs)
    except Conflict as error:
        return failure("refused", str(error))
    except Exception as error:
        logger.exception("Job %s crashed.", job.pk)
        return failure("crashed", f"radweb failed ({type(error).__name__}); the worker's log says where.")
    return {"state": JobState.SUCCEEDED, "progress": 1, "message": summary}
