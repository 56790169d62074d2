"""Commits each image as it comes."""

import logging
from uuid import uuid4

from django.db import DatabaseError, transaction
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import User
from apps.interop.dicom.instances import Instance, Refused, Status, identify
from apps.interop.dicom.models import Arrival, WaitingImage
from apps.jobs.services import enqueue

logger = logging.getLogger(__name__)


class Delivery:
    """One association or request. Unless it is finished with nothing lost, its series count as broken off."""

    def __init__(self) -> None:
        self.id = uuid4()
        self.lost_an_image = False

    def take(self, user: User, team_id: int, content: bytes, only_study: str | None = None) -> Instance:
        """Returns after the commit, or raises `Refused`."""
        try:
            instance = identify(content, only_study)
            self._store(user, team_id, instance)
        except Refused as refusal:
            self.lost_an_image |= refusal.status != Status.CLASS_NOT_SUPPORTED
            raise
        except DatabaseError as error:
            self.lost_an_image = True
            logger.warning("The database took no image: %s", type(error).__name__)
            raise Refused(Status.OUT_OF_RESOURCES, instance.class_uid, instance.uid) from error
        return instance

    def finish(self) -> None:
        if not self.lost_an_image:
            WaitingImage.objects.filter(open_delivery=self.id).update(open_delivery=None)

    @transaction.atomic
    def _store(self, user: User, team_id: int, instance: Instance) -> None:
        arrival, _ = Arrival.objects.select_for_update().get_or_create(
            team_id=team_id, series_uid=instance.series_uid, defaults={"filed_by": user}
        )
        arrival.images.filter(instance_uid=instance.uid).delete()
        arrival.images.create(instance_uid=instance.uid, content=instance.content, open_delivery=self.id)
        arrival.filed_by, arrival.last_image_at = user, timezone.now()
        arrival.announced_images = max(arrival.announced_images, instance.announced_images)
        if not (arrival.job and arrival.job.is_unfinished):
            arrival.job = enqueue(
                user, team_id, "dicom.assemble", title="Receive a series", page=reverse("images"), arrival_id=arrival.pk
            )
        arrival.save()
