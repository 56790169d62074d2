from datetime import date
from typing import Self

from django.core.exceptions import ValidationError
from django.db import models
from django.utils import timezone

from apps.accounts.models import Team, TeamScoped


class Sex(models.TextChoices):
    MALE = "male"
    FEMALE = "female"
    OTHER = "other"
    UNKNOWN = "unknown"


SEX_BY_LETTER = {"M": Sex.MALE, "F": Sex.FEMALE, "O": Sex.OTHER}


class PatientQuerySet(TeamScoped["Patient"]):
    def search(self, text: str) -> Self:
        """Every word must occur in a name or in the identifier."""
        words = text.replace(",", " ").split()
        return self.filter(
            *(
                models.Q(family_name__icontains=word)
                | models.Q(given_name__icontains=word)
                | models.Q(identifier__icontains=word)
                for word in words
            )
        )


class Patient(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    issuer = models.CharField(max_length=200, blank=True)
    identifier = models.CharField(max_length=100)
    family_name = models.CharField(max_length=200)
    given_name = models.CharField(max_length=200, blank=True)
    birth_date = models.DateField(null=True, blank=True)
    sex = models.CharField(max_length=10, choices=Sex.choices, default=Sex.UNKNOWN)
    simulated = models.BooleanField(default=False)
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    objects = PatientQuerySet.as_manager()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["team", "issuer", "identifier"], name="one_patient_for_a_key"),)

    def __str__(self) -> str:
        return f"{self.name} ({self.identifier})"

    def clean(self) -> None:
        if isinstance(self.birth_date, date) and self.birth_date > timezone.localdate():
            raise ValidationError({"birth_date": "This date is in the future."})

    @property
    def name(self) -> str:
        return ", ".join(filter(None, [self.family_name, self.given_name]))
