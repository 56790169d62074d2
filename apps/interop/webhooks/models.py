import uuid
from typing import Self

from django.db import models
from django.urls import reverse
from django.utils import timezone

from apps.accounts.models import Role, Team, User


class WebhookQuerySet(models.QuerySet["Webhook"]):
    def live(self) -> Self:
        return self.filter(removed_at=None)

    def visible_to(self, user: User) -> Self:
        return self.live().filter(team__in=user.team_ids(Role.ADMINISTRATOR))


class Webhook(models.Model):
    """A removed webhook keeps its row: deleting it would fail an upload that is just writing a delivery for it."""

    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    url = models.CharField(max_length=1000)
    secret = models.CharField(max_length=100)
    jobs = models.BooleanField(default=True, help_text="Report each finished job.")
    decisions = models.BooleanField(default=True, help_text="Report each change of a decision.")
    drills = models.BooleanField(default=False, help_text="Report drills and other simulated data too.")
    created_at = models.DateTimeField(auto_now_add=True)
    removed_at = models.DateTimeField(null=True)
    free_at = models.DateTimeField(default=timezone.now, help_text="Until then a sender has it, or it rests.")

    objects = WebhookQuerySet.as_manager()

    def __str__(self) -> str:
        return self.url

    def get_absolute_url(self) -> str:
        return reverse("webhook", args=[self.pk])


class DeliveryState(models.TextChoices):
    PENDING = "pending"
    DELIVERED = "delivered"
    FAILED = "failed"


class Delivery(models.Model):
    """A message in the outbox, and afterwards its line in the log."""

    webhook = models.ForeignKey(Webhook, models.CASCADE, related_name="deliveries")
    message_id = models.UUIDField(default=uuid.uuid4, help_text="Sent as `webhook-id`, the same in each attempt.")
    event = models.CharField(max_length=40)
    data = models.JSONField(default=dict)
    state = models.CharField(max_length=10, choices=DeliveryState.choices, default=DeliveryState.PENDING.value)
    attempts = models.PositiveSmallIntegerField(default=0)
    outcome = models.CharField(max_length=200, blank=True, help_text="Of the last attempt.")
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)
    attempted_at = models.DateTimeField(null=True)
    due_at = models.DateTimeField(null=True, default=timezone.now, help_text="When it is tried next, if ever.")

    class Meta:
        verbose_name_plural = "deliveries"
        indexes = (models.Index("webhook", "due_at", condition=models.Q(due_at__isnull=False), name="due_deliveries"),)

    def __str__(self) -> str:
        return f"{self.event} {self.message_id}"
