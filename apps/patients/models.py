from django.db import models

from apps.accounts.models import Team, TeamScoped


class Patient(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    issuer = models.CharField(max_length=200, blank=True)
    identifier = models.CharField(max_length=100)
    family_name = models.CharField(max_length=200)
    given_name = models.CharField(max_length=200, blank=True)

    objects = TeamScoped["Patient"].as_manager()

    def __str__(self) -> str:
        return f"{self.family_name}, {self.given_name} ({self.identifier})"
