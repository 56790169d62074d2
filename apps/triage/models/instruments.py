from django.db import models
from django.urls import reverse

from apps.accounts.models import Team, TeamScoped, User
from apps.jobs.models import Job
from apps.jobs.services import enqueue
from apps.learning.models import TrainedModel
from apps.triage.science.vocabulary import Method

METHODS = [
    (Method.TEMPLATE_FIT.value, "Marker-aligned template fit"),
    (Method.PAPER.value, "PCA + SVM and GA-BP network (Xiong et al. 2024)"),
]


class Instrument(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    name = models.CharField(max_length=200)
    simulated = models.BooleanField(default=False)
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
