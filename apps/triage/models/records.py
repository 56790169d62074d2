"""What people have done about a casualty."""

from django.db import models

from apps.accounts.models import User
from apps.triage.models.casualties import LONGEST_TAG, Casualty, Incident


class Event(models.Model):
    """A line of a casualty's record: a corrected tag, a relabelled scan, an override, a sign-off, a recall."""

    casualty = models.ForeignKey(Casualty, models.CASCADE, related_name="events")
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    text = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return self.text


class Misfiling(models.Model):
    """A scan that has been taken from a tag, so that sending its file again does not put it back."""

    incident = models.ForeignKey(Incident, models.CASCADE, db_index=False, related_name="+")
    tag = models.CharField(max_length=LONGEST_TAG)
    digest = models.BinaryField()

    class Meta:
        indexes = (models.Index(fields=["incident", "tag"], name="misfiled_under"),)

    def __str__(self) -> str:
        return f"misfiled under {self.tag}"
