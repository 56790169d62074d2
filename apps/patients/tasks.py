from apps.accounts.models import User
from apps.jobs.kinds import Progress, job
from apps.jobs.models import Queue
from apps.patients import erasing


@job(erasing.JOB_KIND, Queue.ANALYSIS, erasing.CUSTODIANS, cancellable=False)
def erase(progress: Progress, patient_id: int, user_id: int) -> str:
    return erasing.erase(User.objects.get(pk=user_id), patient_id)
