from django.db import models

from apps.accounts.models import Team, TeamScoped, User
from apps.jobs.models import Job
from apps.uploads.models import Blob, Upload


class ModelState(models.TextChoices):
    CANDIDATE = "candidate"
    APPROVED = "approved"
    RETIRED = "retired"


class TrainedModel(models.Model):
    """The record of a training. Each app adds its own fields in a subclass, whose model name is the `kind`."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    kind = models.CharField(max_length=40)
    name = models.CharField(max_length=200)
    version = models.PositiveIntegerField()
    method = models.CharField(max_length=40)
    state = models.CharField(max_length=10, choices=ModelState.choices, default=ModelState.CANDIDATE)
    simulated = models.BooleanField(default=False, help_text="Validated on simulated data only, so it serves no other.")
    upload = models.ForeignKey(Upload, models.PROTECT, null=True, related_name="+")
    seed = models.PositiveIntegerField(default=0)
    settings = models.JSONField(default=dict)
    metrics = models.JSONField(default=dict, help_text="Measured on subjects that the model never saw.")
    weights = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    software_version = models.CharField(max_length=40, blank=True)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    approved_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    approved_at = models.DateTimeField(null=True)

    objects = TeamScoped["TrainedModel"].as_manager()

    class Meta:
        verbose_name = "model"
        constraints = (models.UniqueConstraint(fields=["team", "kind", "name", "version"], name="one_model_a_version"),)

    def __str__(self) -> str:
        return f"{self.name} v{self.version}"

    @property
    def is_trained(self) -> bool:
        return self.weights_id is not None

    @property
    def specific(self) -> "TrainedModel":
        """This record as its own subclass."""
        return getattr(self, self.kind)

    @property
    def kind_name(self) -> str:
        """The kind in words, without the query that fetching the subclass's row would cost."""
        names = {each._meta.model_name: each._meta.verbose_name for each in TrainedModel.__subclasses__()}
        return str(names.get(self.kind, self.kind))

    def state_changed(self, user: User) -> Job | None:
        """Called in the transaction that approves or retires the model; returns the job that follows from it."""
        return None
