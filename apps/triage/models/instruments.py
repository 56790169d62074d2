from typing import Self

from django.db import models
from django.urls import reverse

from apps.accounts.models import Team, TeamScoped, User
from apps.jobs.models import Job
from apps.jobs.services import enqueue
from apps.learning.models import TrainedModel
from apps.triage.science.vocabulary import Method
from apps.uploads.models import Upload

METHODS = [
    (Method.TEMPLATE_FIT.value, "Marker-aligned template fit"),
    (Method.PAPER.value, "PCA + SVM and GA-BP network (Xiong et al. 2024)"),
]


class Instrument(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    name = models.CharField(max_length=200)
    simulated = models.BooleanField(default=False)
    aperture_depth_mm = models.FloatField(null=True, blank=True, help_text="How far a tooth reaches into the cavity.")
    reference_dose_gy = models.FloatField(
        null=True, blank=True, help_text="What its reference tooth should read. Without it, the first check sets it."
    )
    drift_limit = models.FloatField(default=0.15, help_text="As a share of the reference dose.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = TeamScoped["Instrument"].as_manager()

    class Meta:
        ordering = ("name", "pk")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("instrument", args=[self.pk])


class Calibration(TrainedModel):
    instrument = models.ForeignKey(Instrument, models.PROTECT, related_name="calibrations")
    measured_at = models.DateTimeField(null=True, help_text="When its first tooth was scanned, or else uploaded.")
    proposed_labels = models.JSONField(
        default=dict,
        help_text="For an upload without labels: by file, its label, the confidence, and who corrected it.",
    )
    valid_from = models.DateTimeField(
        null=True, blank=True, help_text="Without it, earlier scans keep the calibration that they have."
    )
    valid_until = models.DateTimeField(null=True, blank=True)
    in_mouth_uncertainty_gy = models.FloatField(null=True, blank=True, help_text="One standard deviation.")
    background_dose_gy = models.FloatField(null=True, blank=True, help_text="Subtracted from each dose.")

    def get_absolute_url(self) -> str:
        return reverse("calibration", args=[self.pk])

    @property
    def method_name(self) -> str:
        return dict(METHODS)[self.method]

    def state_changed(self, user: User) -> Job:
        return enqueue(
            user,
            self.team_id,
            "triage.remeasure",
            title=f"Update the results of {self.instrument}",
            page=self.instrument.get_absolute_url(),
            instrument_id=self.instrument_id,
        )


class CheckQuerySet(TeamScoped["ReferenceCheck"]):
    team_path = "instrument__team"

    def standing(self) -> Self:
        """Those that have a verdict and have not been withdrawn."""
        return self.filter(in_control__isnull=False, withdrawn_at=None)


class ReferenceCheck(models.Model):
    """One measurement of the instrument's reference tooth."""

    instrument = models.ForeignKey(Instrument, models.PROTECT, related_name="checks")
    upload = models.OneToOneField(Upload, models.PROTECT, related_name="+")
    calibration = models.ForeignKey(Calibration, models.PROTECT, null=True, related_name="+")
    measured_at = models.DateTimeField(null=True)
    expected_gy = models.FloatField(null=True)
    dose_gy = models.FloatField(null=True, help_text="Null until it has been measured.")
    drift = models.FloatField(null=True, help_text="As a share of the expected dose.")
    limit = models.FloatField()
    in_control = models.BooleanField(null=True)
    withdrawn_at = models.DateTimeField(null=True, help_text="A withdrawn check neither starts nor ends a doubt.")
    withdrawn_by = models.ForeignKey(User, models.PROTECT, null=True, db_index=False, related_name="+")
    withdrawn_reason = models.TextField(blank=True)

    objects = CheckQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Reference check {self.pk}"
