from django.db import models
from django.urls import reverse

from apps.accounts.models import Team, TeamScoped, User
from apps.jobs.models import Job
from apps.learning.models import TrainedModel
from apps.patients.models import Patient
from apps.respiration.science.trace import AXIS_COLUMNS
from apps.respiration.science.vocabulary import METHOD_NAMES
from apps.uploads.models import Blob, Upload

METHODS = [(method.value, name) for method, name in METHOD_NAMES.items()]


class Source(models.TextChoices):
    FILE = "file"
    VIDEO = "video"
    LIVE = "live", "Live stream"


class Session(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    name = models.CharField(max_length=255)
    source = models.CharField(max_length=10, choices=Source.choices)
    simulated = models.BooleanField(default=False)
    upload = models.ForeignKey(Upload, models.PROTECT, null=True, related_name="+")
    options = models.JSONField(default=dict, help_text="What was given to settle an ambiguous file.")
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    axis_count = models.PositiveSmallIntegerField(null=True, help_text="1 or 3; null until the file has been read.")
    lead_s = models.FloatField(default=0, help_text="How long the recording ran before its first position.")
    digest = models.CharField(max_length=64, blank=True, help_text="Of its positions, to know a second copy.")
    summary = models.JSONField(default=dict, help_text="Length, rate, period, amplitude, drift and irregularity.")
    notes = models.JSONField(default=list, help_text="What was dropped or repaired in reading the file.")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = TeamScoped["Session"].as_manager()

    class Meta:
        verbose_name = "respiratory session"

    def __str__(self) -> str:
        return f"{self.name} (#{self.pk})"

    def get_absolute_url(self) -> str:
        return reverse("session", args=[self.pk])

    @property
    def columns(self) -> tuple[str, ...]:
        return AXIS_COLUMNS.get(self.axis_count or 0, ())


class Segment(models.Model):
    """Consecutive samples of a session. A live stream adds one each second, so a crash loses no more than that."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="segments")
    samples = models.BinaryField(help_text="Rows of little-endian doubles: time, tracked (1 or 0), position.")

    def __str__(self) -> str:
        return f"segment {self.pk}"


class ForecastModel(TrainedModel):
    sessions = models.ManyToManyField(Session, related_name="forecast_models")
    base = models.ForeignKey("self", models.PROTECT, null=True, related_name="+")

    class Meta:
        verbose_name = "forecast model"

    def get_absolute_url(self) -> str:
        return reverse("forecastmodel", args=[self.pk])

    @property
    def method_name(self) -> str:
        return dict(METHODS)[self.method]


class SessionScoped(TeamScoped["Comparison"]):
    team_path = "session__team"


class Comparison(models.Model):
    """One run of some methods at some horizons. A single forecast is a comparison of one."""

    session = models.ForeignKey(Session, models.CASCADE, related_name="comparisons")
    surrogate = models.ForeignKey(Session, models.CASCADE, null=True, related_name="+")
    model = models.ForeignKey(ForecastModel, models.PROTECT, null=True, related_name="+")
    fit_fraction = models.FloatField()
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = SessionScoped.as_manager()

    def __str__(self) -> str:
        return f"Comparison {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("comparison", args=[self.pk])


class ComparisonScoped(TeamScoped["Forecast"]):
    team_path = "comparison__session__team"


class Forecast(models.Model):
    comparison = models.ForeignKey(Comparison, models.CASCADE, related_name="forecasts")
    method = models.CharField(max_length=40, choices=METHODS)
    horizon_ms = models.FloatField()
    metrics = models.JSONField(default=dict, help_text="On the test part.")
    refusal = models.TextField(blank=True, help_text="Why this method could not run on this session.")
    predictions = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    software_version = models.CharField(max_length=40, blank=True)

    objects = ComparisonScoped.as_manager()

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"{self.get_method_display()} at {self.horizon_ms:g} ms"

    def get_absolute_url(self) -> str:
        return reverse("forecast", args=[self.pk])
