"""Takes a person out of what is on record about uploads that stay."""

from collections.abc import Collection

from apps.jobs.models import Job, JobState
from apps.patients.erasing import JOB_TEXTS
from apps.patients.mentions import Mentions
from apps.uploads.models import Archive, Part, Rejection, Upload


def clear_records(upload_ids: Collection[int], mentions: Mentions) -> None:
    mentions.delete(Rejection.objects.filter(upload__in=upload_ids), "file", "reason")
    mentions.delete(Part.objects.filter(upload__in=upload_ids), "name")
    mentions.redact(Archive.objects.filter(upload__in=upload_ids), "name")
    jobs = Job.objects.filter(pk__in=Upload.objects.filter(pk__in=upload_ids).values("job"))
    mentions.redact(jobs.exclude(state=JobState.RUNNING), *JOB_TEXTS)
