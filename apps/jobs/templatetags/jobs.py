from typing import Any

from django import template

from apps.accounts.models import User
from apps.jobs.kinds import KINDS
from apps.jobs.models import Job

register = template.Library()


@register.inclusion_tag("jobs/actions.html")
def job_actions(user: User, job: Job) -> dict[str, Any]:
    kind = KINDS[job.kind]
    allowed = user.holds(kind.managers, job.team_id)
    return {
        "job": job,
        "may_cancel": allowed and kind.cancellable and job.is_unfinished and not job.cancel_requested,
        "may_retry": allowed and job.can_be_retried,
    }
