from django.db import models

from apps.accounts.models import Team, TeamScoped, User


class Queue(models.TextChoices):
    TRIAGE = "triage"
    BULK = "bulk"
    ANALYSIS = "analysis"
    TRAINING = "training"


class JobState(models.TextChoices):
    QUEUED = "queued"
    RUNNING = "running"
    SUCCEEDED = "succeeded"
    FAILED = "failed"
    CANCELLED = "cancelled"


UNFINISHED = (JobState.QUEUED, JobState.RUNNING)


class Job(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=60)
    arguments = models.JSONField(default=dict)
    title = models.TextField()
    page = models.CharField(max_length=200, help_text="Where the job's results are shown.")
    state = models.CharField(max_length=10, choices=JobState.choices, default=JobState.QUEUED)
    progress = models.FloatField(default=0, help_text="From 0 to 1.")
    message = models.TextField(blank=True)
    error = models.JSONField(null=True)
    cancel_requested = models.BooleanField(default=False)
    interruptions = models.PositiveSmallIntegerField(default=0, help_text="How often its worker died.")
    created_at = models.DateTimeField(auto_now_add=True)
    announced_at = models.DateTimeField(auto_now_add=True, help_text="When a worker was last woken for it.")
    postponed_until = models.DateTimeField(null=True, help_text="No worker takes it before then.")
    started_at = models.DateTimeField(null=True)
    finished_at = models.DateTimeField(null=True)

    objects = TeamScoped["Job"].as_manager()

    class Meta:
        indexes = (models.Index(fields=["state"], condition=models.Q(state__in=UNFINISHED), name="unfinished_jobs"),)

    def __str__(self) -> str:
        return self.title

    @property
    def is_unfinished(self) -> bool:
        return self.state in UNFINISHED

    @property
    def can_be_retried(self) -> bool:
        return self.state in (JobState.FAILED, JobState.CANCELLED)


class Worker(models.Model):
    name = models.CharField(max_length=300)
    queue = models.CharField(max_length=10, choices=Queue.choices)
    started_at = models.DateTimeField(auto_now_add=True)
    seen_at = models.DateTimeField(auto_now=True)

    def __str__(self) -> str:
        return self.name
