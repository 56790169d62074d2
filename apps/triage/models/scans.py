from django.db import models
from django.urls import reverse

from apps.triage.models.casualties import LONGEST_TAG, Casualty, Incident, IncidentScoped
from apps.triage.models.instruments import Calibration, Instrument
from apps.triage.science.vocabulary import Label
from apps.uploads.models import Upload

LABELS = [(Label.VALID.value, "Valid"), (Label.NO_SIGNAL.value, "No signal"), (Label.DISTURBED.value, "Disturbed")]


class ScanUpload(Upload):
    incident = models.ForeignKey(Incident, models.PROTECT, related_name="uploads")
    instrument = models.ForeignKey(Instrument, models.PROTECT, related_name="uploads")
    casualty_tag = models.CharField(max_length=LONGEST_TAG, blank=True)
    field_unit = models.CharField(max_length=2, blank=True)
    frequency_ghz = models.FloatField(null=True)

    class Meta:
        verbose_name = "upload"


class ScanQuerySet(IncidentScoped["Scan"]):
    incident_path = "casualty__incident"


class Scan(models.Model):
    """One sweep. Its spectrum stays in the uploaded archive; the row holds what a result is computed from."""

    casualty = models.ForeignKey(Casualty, models.CASCADE, related_name="scans")
    # Checking these two references for each row would cost as much as reading the scan. Both are protected.
    upload = models.ForeignKey(ScanUpload, models.PROTECT, db_constraint=False, related_name="scans")
    calibration = models.ForeignKey(
        Calibration, models.PROTECT, null=True, db_constraint=False, db_index=False, related_name="+"
    )
    file = models.TextField()
    trace = models.IntegerField()
    source = models.BinaryField(help_text="Where its files lie in the stored archives.")
    digest = models.BinaryField(help_text="Of the incident and the intensities, so a renamed copy is the same scan.")
    measured_at = models.DateTimeField(help_text="By the spectrometer's clock, or else the time of the upload.")
    label = models.CharField(max_length=10, choices=LABELS, blank=True, help_text="Empty while it can get no dose.")
    reason = models.TextField(blank=True)
    relabelled = models.BooleanField(
        db_default=False, help_text="Its label is a clinician's, and outlasts a calibration."
    )
    features = models.BinaryField(null=True)

    objects = ScanQuerySet.as_manager()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["digest", "casualty"], name="a_scan_counts_once"),)

    def __str__(self) -> str:
        return f"{self.file}, trace {self.trace}" if self.trace else self.file

    def get_absolute_url(self) -> str:
        return f"{reverse('casualty', args=[self.casualty_id])}?scan={self.pk}#scan"


class Batch(models.Model):
    """Some people of an upload. Any worker may take it; its scans and its tally are committed together."""

    upload = models.ForeignKey(ScanUpload, models.CASCADE, related_name="batches")
    plan = models.BinaryField(null=True, help_text="Its files and manifest rows; null once it is done.")
    tally = models.JSONField(default=dict)

    def __str__(self) -> str:
        return f"batch {self.pk}"


class Half(models.Model):
    """One file of a pair, waiting for a later upload to bring the other."""

    upload = models.ForeignKey(ScanUpload, models.CASCADE, related_name="+")
    tag = models.CharField(max_length=LONGEST_TAG, db_index=True)
    first_tag = models.CharField(
        max_length=LONGEST_TAG, blank=True, help_text="If it has been refiled, the tag that may name its folder."
    )
    file = models.TextField()
    source = models.BinaryField()

    def __str__(self) -> str:
        return self.file
