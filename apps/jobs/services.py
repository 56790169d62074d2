import logging
from functools import partial
from typing import Any

from celery import current_app
from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import User
from apps.core.errors import Conflict
from apps.jobs.kinds import KINDS
from apps.jobs.models import Job, JobState
from apps.jobs.signals import job_finished

logger = logging.getLogger(__name__)

MOST_HELPERS = 15


def enqueue(user: User, team_id: int, kind: str, *, title: str, page: str, **arguments: Any) -> Job:
    job = Job.objects.create(created_by=user, team_id=team_id, kind=kind, title=title, page=page, arguments=arguments)
    announce(job)
    return job


def announce(job: Job) -> None:
    transaction.on_commit(partial(_wake_worker, "run_job", job))


def call_for_help(job_id: int, workers: int) -> None:
    """Invites idle workers to share a running job, which must be able to finish without them."""
    if workers and KINDS[(job := Job.objects.get(pk=job_id)).kind].share:
        for _ in range(min(workers, MOST_HELPERS)):
            _wake_worker("help_job", job)


def _wake_worker(task: str, job: Job) -> None:
    try:
        current_app.send_task(f"apps.jobs.tasks.{task}", [job.pk], queue=KINDS[job.kind].queue.value, retry=False)
    except Exception:
        logger.warning("The broker took no message for job %s; the sweeper will send it again.", job.pk, exc_info=True)


@transaction.atomic
def cancel(user: User, job: Job) -> Job:
    job = _lock_for(user, job)
    if not job.is_unfinished:
        raise Conflict(f"This job has already ended: it {job.state}.")
    if not KINDS[job.kind].cancellable:
        raise Conflict("This job cannot be cancelled, because results would stay out of date.")
    job.cancel_requested = True
    if job.state == JobState.QUEUED:
        job.state, job.finished_at = JobState.CANCELLED, timezone.now()
    job.save()
    if not job.is_unfinished:
        job_finished.send(Job, job_id=job.pk)
    audit.record(user, "cancelled", job, job.team_id)
    return job


@transaction.atomic
def retry(user: User, job: Job) -> Job:
    job = _lock_for(user, job)
    if not job.can_be_retried:
        raise Conflict("Only a failed or cancelled job can be tried again.")
    job.state, job.progress, job.message, job.error = JobState.QUEUED, 0, "", None
    job.cancel_requested, job.interruptions, job.postponed_until = False, 0, None
    job.announced_at, job.started_at, job.finished_at = timezone.now(), None, None
    job.save()
    announce(job)
    audit.record(user, "retried", job, job.team_id)
    return job


def _lock_for(user: User, job: Job) -> Job:
    user.require(KINDS[job.kind].managers, job.team_id)
    return Job.objects.select_for_update().get(pk=job.pk)
