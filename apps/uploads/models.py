from typing import Self

from django.db import models
from django.urls import reverse

from apps.accounts.models import Row, Team, TeamScoped, User
from apps.jobs.models import Job


class Blob(models.Model):
    """Stored bytes, once for each content. Users reach them only through the rows that refer to them."""

    sha256 = models.CharField(max_length=64, unique=True)
    size = models.BigIntegerField()

    def __str__(self) -> str:
        return self.sha256


class Chunk(models.Model):
    pk = models.CompositePrimaryKey("blob", "position")
    blob = models.ForeignKey(Blob, models.CASCADE, db_index=False, related_name="+")
    position = models.IntegerField()
    content = models.BinaryField()

    def __str__(self) -> str:
        return f"chunk {self.position} of blob {self.blob_id}"


class UploadQuerySet(TeamScoped[Row]):
    def visible_to(self, user: User) -> Self:
        return self.filter(models.Q(team__in=user.team_ids()) | models.Q(host_team__in=user.team_ids()))


class Upload(models.Model):
    """What one request brought. Each app adds its own fields in a subclass."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    host_team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+", help_text="That it was sent to.")
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    created_at = models.DateTimeField(auto_now_add=True)
    simulated = models.BooleanField(default=False)
    job = models.ForeignKey(Job, models.PROTECT, null=True, related_name="+")

    objects = UploadQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Upload {self.pk}"

    def get_absolute_url(self) -> str:
        return reverse("upload", args=[self.pk])


class Archive(models.Model):
    """A ZIP as it was received, or the loose files of an upload packed unchanged into one."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="archives")
    name = models.TextField()
    blob = models.ForeignKey(Blob, models.PROTECT, related_name="+")

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return self.name


class Rejection(models.Model):
    upload = models.ForeignKey(Upload, models.CASCADE, related_name="rejected")
    file = models.TextField()
    reason = models.TextField()

    class Meta:
        ordering = ("pk",)

    def __str__(self) -> str:
        return f"{self.file}: {self.reason}"


class PartQuerySet(TeamScoped[Row]):
    def visible_to(self, user: User) -> Self:
        return self.filter(created_by=user)


class Part(models.Model):
    """A file that arrives piece by piece, to become part of one upload."""

    created_by = models.ForeignKey(User, models.CASCADE, related_name="+")
    name = models.CharField(max_length=255, help_text="The file's name or path.")
    size = models.BigIntegerField()
    key = models.CharField(max_length=100, blank=True, help_text="The sender's fingerprint of the content.")
    offset = models.BigIntegerField(default=0, help_text="How many bytes are stored.")
    sha256 = models.CharField(max_length=64, blank=True, help_text="Empty until the last byte is stored.")
    blob = models.OneToOneField(Blob, models.SET_NULL, null=True, related_name="+", help_text="Until it is used.")
    upload = models.ForeignKey(Upload, models.CASCADE, null=True, related_name="+", help_text="That used it.")
    updated_at = models.DateTimeField(auto_now=True, db_index=True)

    objects = PartQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name
