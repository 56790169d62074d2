from django.db import models
from django.urls import reverse

from apps.accounts.models import Team, TeamScoped, User
from apps.imaging.science.vocabulary import METHOD_NAMES
from apps.jobs.models import Job
from apps.learning.models import ModelState, TrainedModel
from apps.patients.models import Patient
from apps.uploads.models import Blob, Upload

METHODS = [(method.value, name) for method, name in METHOD_NAMES.items()]


class ImageUpload(Upload):
    patient = models.ForeignKey(Patient, models.PROTECT, null=True, related_name="+")
    conflict = models.TextField(blank=True, help_text="Why some of its images wait for a person's word.")
    doubt = models.TextField(blank=True, default="", help_text="Why its series may not be whole.")
    confirmed = models.BooleanField(
        default=False, help_text="A person has said that its patients are the registered ones."
    )

    class Meta:
        verbose_name = "upload"


class Series(models.Model):
    """One volume, placed in patient coordinates."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    patient = models.ForeignKey(Patient, models.PROTECT, related_name="+")
    upload = models.ForeignKey(ImageUpload, models.PROTECT, related_name="series")
    file = models.TextField(help_text="The first of its files in the upload.")
    modality = models.CharField(max_length=16)
    description = models.TextField(blank=True)
    shape = models.JSONField()
    spacing_mm = models.JSONField()
    header = models.JSONField(default=dict)
    notes = models.JSONField(default=list, help_text="What was resampled or filled in.")
    volume = models.ForeignKey(Blob, models.PROTECT, related_name="+")
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)

    objects = TeamScoped["Series"].as_manager()

    class Meta:
        verbose_name = "image series"
        verbose_name_plural = "image series"

    def __str__(self) -> str:
        return f"{self.modality} {self.description} (#{self.pk})"

    def get_absolute_url(self) -> str:
        return reverse("series", args=[self.pk])

    @property
    def weighting(self) -> str:
        return self.header.get("weighting", "")


class PseudoCtModel(TrainedModel):
    series = models.ManyToManyField(Series, related_name="+")
    uses_t2 = models.BooleanField(default=False)
    trained_on = models.JSONField(default=list, help_text="A digest of each T1, to know it again.")
    imported = models.BooleanField(default=False, help_text="Trained at another site.")
    checkpoint = models.ForeignKey(Blob, models.SET_NULL, null=True, related_name="+")

    class Meta:
        verbose_name = "pseudo-CT model"

    def get_absolute_url(self) -> str:
        return reverse("pseudoctmodel", args=[self.pk])

    @property
    def method_name(self) -> str:
        return dict(METHODS).get(self.method, "")


class ModelScoped(TeamScoped["Validation"]):
    team_path = "model__team"


class Validation(models.Model):
    """A model's errors on a new cohort."""

    model = models.ForeignKey(PseudoCtModel, models.CASCADE, related_name="validations")
    upload = models.ForeignKey(Upload, models.PROTECT, null=True, related_name="+")
    series = models.ManyToManyField(Series, related_name="+")
    simulated = models.BooleanField(default=False)
    metrics = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = ModelScoped.as_manager()

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"Validation {self.pk}"


class PseudoCt(models.Model):
    """Its volumes all lie on the grid of its MR."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    series = models.ForeignKey(Series, models.CASCADE, related_name="pseudo_cts")
    series_t2 = models.ForeignKey(Series, models.CASCADE, null=True, related_name="+")
    model = models.ForeignKey(PseudoCtModel, models.PROTECT, related_name="+")
    simulated = models.BooleanField(default=False)
    hu = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    uncertainty = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    flags = models.JSONField(default=list, help_text="Why the input is doubtful.")
    series_ct = models.ForeignKey(Series, models.SET_NULL, null=True, related_name="+")
    aligned_ct = models.ForeignKey(Blob, models.PROTECT, null=True, related_name="+")
    metrics = models.JSONField(default=dict, help_text="Against `series_ct`, inside the head.")
    signed_by = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    signed_at = models.DateTimeField(null=True)
    signed_reason = models.TextField(blank=True)
    software_version = models.CharField(max_length=40, blank=True)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = TeamScoped["PseudoCt"].as_manager()

    class Meta:
        verbose_name = "pseudo-CT"

    def __str__(self) -> str:
        return f"Pseudo-CT {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("pseudo-ct", args=[self.pk])

    @property
    def not_for_planning(self) -> str:
        """Why it may not leave as DICOM; empty when it may."""
        if self.hu_id is None:
            return "It has not been computed yet."
        if self.model.state != ModelState.APPROVED:
            return "Its model is not approved."
        if self.model.simulated and not self.simulated:
            return "Its model has been validated only on simulated data."
        if self.flags and not self.signed_at:
            return "Its input is doubtful, and no physicist has signed for it."
        return ""


class DensityCurve(models.Model):
    team = models.OneToOneField(Team, models.CASCADE, related_name="+")
    points = models.JSONField(help_text="Pairs of HU and relative electron density.")

    def __str__(self) -> str:
        return f"Density curve of {self.team}"
