from typing import Self

from django.core.validators import MaxValueValidator, MinValueValidator, RegexValidator
from django.db import models

from apps.accounts.models import Role, Team, TeamScoped, User
from apps.imaging.models import ImageUpload, PseudoCt
from apps.jobs.models import Job

AE_TITLE = RegexValidator(r"^[ -\[\]-~]+$", "An AE title is printable ASCII, without a backslash.")
HOST = RegexValidator(r"^[A-Za-z0-9._:-]+$", "Give a host name or an IP address.")


class CallerQuerySet(TeamScoped["Caller"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(team__in=user.team_ids(Role.ADMINISTRATOR))


class Caller(models.Model):
    """A scanner or PACS that may send images to a team."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    name = models.CharField(max_length=100)
    ae_title = models.CharField("AE title", max_length=16, validators=[AE_TITLE])
    address = models.GenericIPAddressField(unpack_ipv4=True)
    filed_by = models.ForeignKey(User, models.PROTECT, related_name="+")

    objects = CallerQuerySet.as_manager()

    class Meta:
        verbose_name = "DICOM caller"
        constraints = (models.UniqueConstraint(fields=["ae_title", "address"], name="one_team_for_a_caller"),)

    def __str__(self) -> str:
        return self.name


class Destination(models.Model):
    """A PACS or planning system that takes a team's pseudo-CTs."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    name = models.CharField(max_length=100)
    ae_title = models.CharField("AE title", max_length=16, validators=[AE_TITLE])
    host = models.CharField(max_length=253, validators=[HOST])
    port = models.PositiveIntegerField(validators=[MinValueValidator(1), MaxValueValidator(65535)])

    objects = TeamScoped["Destination"].as_manager()

    class Meta:
        verbose_name = "DICOM destination"

    def __str__(self) -> str:
        return self.name


class Arrival(models.Model):
    """A series that comes image by image, over any number of associations and requests."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    series_uid = models.CharField(max_length=64)
    filed_by = models.ForeignKey(User, models.PROTECT, related_name="+")
    last_image_at = models.DateTimeField(auto_now_add=True)
    announced_images = models.BigIntegerField(default=0, help_text="The largest Images in Acquisition so far.")
    broken_off = models.BooleanField(default=False, help_text="Its upload holds images of an unfinished delivery.")
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+", help_text="While images wait.")
    upload = models.ForeignKey(ImageUpload, models.SET_NULL, null=True, related_name="+", help_text="The latest.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["team", "series_uid"], name="one_arrival_of_a_series"),)

    def __str__(self) -> str:
        return f"Arrival {self.pk}"


class WaitingImage(models.Model):
    """An acknowledged file, until its series is packed into an upload."""

    arrival = models.ForeignKey(Arrival, models.CASCADE, related_name="images")
    instance_uid = models.CharField(max_length=64)
    content = models.BinaryField()
    open_delivery = models.UUIDField(null=True, help_text="The association or request, until it has ended well.")

    class Meta:
        constraints = (models.UniqueConstraint(fields=["arrival", "instance_uid"], name="one_copy_of_an_image"),)

    def __str__(self) -> str:
        return f"Waiting image {self.pk}"


class TransferQuerySet(TeamScoped["Transfer"]):
    team_path = "pseudo_ct__team"


class Transfer(models.Model):
    """The sending of a pseudo-CT to a destination."""

    pseudo_ct = models.ForeignKey(PseudoCt, models.CASCADE, related_name="+")
    destination = models.ForeignKey(Destination, models.CASCADE, related_name="+")
    job = models.ForeignKey(Job, models.CASCADE, null=True, related_name="+")
    failed_attempts = models.PositiveIntegerField(default=0)
    created_at = models.DateTimeField(auto_now_add=True)
    delivered_at = models.DateTimeField(null=True)

    objects = TransferQuerySet.as_manager()

    def __str__(self) -> str:
        return f"Transfer {self.pk}"
