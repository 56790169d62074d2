"""Finds the jobs that a dead worker or a lost message has stranded."""

from datetime import timedelta

from django.db import transaction
from django.db.models import F, Q
from django.db.models.functions import Now
from django.utils import timezone

from apps.core.locks import Lock
from apps.jobs.kinds import KINDS
from apps.jobs.models import Job, JobState, Queue
from apps.jobs.runner import failure, finish
from apps.jobs.services import announce

MOST_INTERRUPTIONS = 4
PATIENCE = timedelta(seconds=10)


def sweep(queue: Queue) -> None:
    jobs = Job.objects.filter(kind__in=[name for name, kind in KINDS.items() if kind.queue == queue])
    for job_id in jobs.filter(state=JobState.RUNNING).values_list("pk", flat=True):
        _recover_if_abandoned(job_id)

    # The wait between messages doubles, so a job that is only waiting its turn does not flood the broker.
    waited = F("announced_at") - F("created_at")
    overdue = Q(announced_at__lt=Now() - PATIENCE) & (
        Q(announced_at__lt=Now() - waited) | Q(announced_at__lt=Now() - 6 * PATIENCE)
    )
    due = (overdue & Q(postponed_until=None)) | Q(postponed_until__lte=Now())
    for job in jobs.filter(due, state=JobState.QUEUED).order_by("pk"):
        if jobs.filter(due, pk=job.pk).update(announced_at=Now(), postponed_until=None):
            announce(job)


def _recover_if_abandoned(job_id: int) -> None:
    if not Lock.JOB.try_hold(job_id):
        return
    with transaction.atomic():
        row = Job.objects.filter(pk=job_id, state=JobState.RUNNING)
        job = row.select_for_update().first()
        if job and job.cancel_requested:
            finish(job_id, state=JobState.CANCELLED)
        elif job and job.interruptions + 1 >= MOST_INTERRUPTIONS:
            reason = f"It was cut short {MOST_INTERRUPTIONS} times. Check the machine's memory and disk, then retry."
            finish(job_id, **failure("interrupted", reason), interruptions=MOST_INTERRUPTIONS)
        elif job:
            row.update(
                state=JobState.QUEUED,
                interruptions=job.interruptions + 1,
                announced_at=timezone.now(),
                message="Its worker stopped; starting again.",
            )
            announce(job)
        # Before the commit wakes a worker, which would otherwise find the lock taken.
        Lock.JOB.release(job_id)
