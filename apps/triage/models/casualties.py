from enum import StrEnum
from typing import Self

from django.contrib.postgres.fields import ArrayField
from django.contrib.postgres.indexes import GinIndex, OpClass
from django.db import models
from django.db.models import Case, ExpressionWrapper, F, Q, When
from django.db.models.functions import Upper
from django.urls import reverse

from apps.accounts.models import Row, Team, TeamScoped, User
from apps.patients.models import Patient
from apps.triage.science.vocabulary import Decision, severity_band

DECISIONS = [
    (Decision.ABOVE.value, "Above threshold"),
    (Decision.BORDERLINE.value, "Borderline"),
    (Decision.NOT_MEASURED.value, "Not measured"),
    (Decision.BELOW.value, "Below threshold"),
]
URGENCY = {decision: rank for rank, (decision, _) in enumerate(DECISIONS)}
LONGEST_TAG = 100


class Circumstance(models.TextChoices):
    """What a tooth cannot show."""

    PARTIAL_BODY = "partial_body", "Suspected partial-body exposure"
    NEUTRON = "neutron", "Suspected neutron exposure"
    EARLIER_RADIOTHERAPY = "earlier_radiotherapy", "Earlier radiotherapy of head or neck"
    CROWN = "crown", "The tooth has a crown"
    FILLING = "filling", "The tooth has a filling"
    MILK_TOOTH = "milk_tooth", "It is a milk tooth"


class Review(models.TextChoices):
    PENDING = "pending", "Not signed off"
    SIGNED = "signed", "Signed off"
    RETURNED = "returned", "Changed since sign-off"


class Caution(StrEnum):
    TWIN = "twin"
    UNREADABLE = "unreadable"


class IncidentQuerySet(TeamScoped["Incident"]):
    def visible_to(self, user: User) -> Self:
        opened = Incident.opened_to.through.objects.filter(team__in=user.team_ids()).values("incident")
        return self.filter(Q(team__in=user.team_ids()) | Q(pk__in=opened))


class Incident(models.Model):
    team = models.ForeignKey(Team, models.PROTECT, related_name="+")
    opened_to = models.ManyToManyField(Team, blank=True, related_name="+")
    name = models.CharField(max_length=200)
    threshold_gy = models.FloatField(default=2)
    simulated = models.BooleanField(default=False, help_text="A drill.")
    created_at = models.DateTimeField(auto_now_add=True)

    objects = IncidentQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("incident", args=[self.pk])

    def team_ids(self) -> list[int]:
        return [self.team_id, *(team.pk for team in self.opened_to.all())]


class IncidentScoped(TeamScoped[Row]):
    incident_path = "incident"

    def visible_to(self, user: User) -> Self:
        return self.filter(**{f"{self.incident_path}__in": Incident.objects.visible_to(user)})


class Finding(models.Model):
    decision = models.CharField(max_length=20, choices=DECISIONS, default=Decision.NOT_MEASURED.value)
    computed_decision = models.CharField(max_length=20, choices=DECISIONS, default=Decision.NOT_MEASURED.value)
    reasons = models.JSONField(default=list)
    dose_gy = models.FloatField(null=True)
    dose_low_gy = models.FloatField(null=True)
    dose_high_gy = models.FloatField(null=True)
    threshold_gy = models.FloatField(null=True)
    scans_valid = models.IntegerField(default=0)
    scans_total = models.IntegerField(default=0)
    calibrations = models.JSONField(default=list, help_text="The ids of those that gave the dose.")

    class Meta:
        abstract = True

    @property
    def severity(self) -> str:
        return "" if self.dose_gy is None else severity_band(self.dose_gy)


FINDING_FIELDS = [field.name for field in Finding._meta.fields]
CHANGING_FIELDS = [
    *FINDING_FIELDS,
    *(
        "tooth_volume_mm3",
        "manifest_volumes",
        "cautions",
        "unreadable_in",
        "override",
        "override_reason",
        "review",
        "recalled_at",
    ),
]


class CasualtyQuerySet(IncidentScoped["Casualty"]):
    def worst_first(self) -> Self:
        return self.order_by("urgency", F("dose_gy").desc(nulls_last=True), "pk")


class Casualty(Finding):
    """A person in an incident, with a copy of their latest result so that the board needs no join."""

    incident = models.ForeignKey(Incident, models.PROTECT, db_index=False, related_name="casualties")
    tag = models.CharField(max_length=LONGEST_TAG)
    patient = models.ForeignKey(Patient, models.SET_NULL, null=True, blank=True, related_name="+")
    tooth_volume_mm3 = models.FloatField(null=True, blank=True)
    manifest_volumes = ArrayField(
        models.FloatField(), default=list, help_text="A manifest that repeats one of these undoes no correction."
    )
    volume_by_hand = models.BooleanField(default=False, help_text="No manifest overwrites it.")
    cautions = models.JSONField(default=dict, help_text="By `Caution`, what the uploads say against a clearance.")
    unreadable_in = models.BigIntegerField(default=0, help_text="The upload that last raised `Caution.UNREADABLE`.")
    notes = models.TextField(blank=True, max_length=10_000)

    name = models.CharField(max_length=200, blank=True)
    contact = models.CharField(max_length=300, blank=True)
    whereabouts = models.CharField(max_length=300, blank=True, help_text="Where they were at the time.")
    symptoms = models.CharField(max_length=1000, blank=True)
    destination = models.CharField(max_length=300, blank=True)
    minutes_to_vomiting = models.PositiveIntegerField(null=True, blank=True)
    circumstances = ArrayField(models.CharField(max_length=30, choices=Circumstance.choices), default=list, blank=True)

    override = models.CharField(max_length=20, choices=DECISIONS, blank=True)
    override_reason = models.TextField(blank=True)
    review = models.CharField(max_length=10, choices=Review.choices, default=Review.PENDING.value)
    signed_by = models.ForeignKey(User, models.PROTECT, null=True, db_index=False, related_name="+")
    signed_at = models.DateTimeField(null=True)
    recalled_at = models.DateTimeField(null=True, help_text="When a clearance was withdrawn; null once acknowledged.")

    urgency = models.GeneratedField(
        expression=Case(*(When(decision=value, then=rank) for value, rank in URGENCY.items())),
        output_field=models.SmallIntegerField(),
        db_persist=True,
    )
    created_at = models.DateTimeField(auto_now_add=True)
    updated_at = models.DateTimeField(auto_now=True)

    objects = CasualtyQuerySet.as_manager()
    as_read = ""
    """The snapshot taken when it was read for a change, which tells whether it must be saved."""

    class Meta:
        verbose_name_plural = "casualties"
        constraints = (models.UniqueConstraint(fields=["incident", "tag"], name="one_casualty_a_tag"),)
        indexes = (
            models.Index("incident", "urgency", F("dose_gy").desc(nulls_last=True), "id", name="worst_first"),
            models.Index(fields=["incident", "updated_at"], name="latest_change"),
            models.Index(fields=["incident", "recalled_at"], condition=Q(recalled_at__isnull=False), name="recalled"),
            models.Index(fields=["incident"], condition=Q(review=Review.RETURNED.value), name="returned"),
            models.Index(
                "incident",
                "minutes_to_vomiting",
                ExpressionWrapper(Q(symptoms=""), models.BooleanField()),
                "id",
                condition=Q(scans_total=0),
                name="waiting",
            ),
            GinIndex(
                OpClass(Upper("tag"), "gin_trgm_ops"),
                OpClass(Upper("name"), "gin_trgm_ops"),
                name="search",
                fastupdate=False,
            ),
        )

    def __str__(self) -> str:
        return self.tag

    def get_absolute_url(self) -> str:
        return reverse("casualty", args=[self.pk])

    def snapshot(self) -> str:
        return repr([getattr(self, name) for name in CHANGING_FIELDS])


class Result(Finding):
    """One finding for a casualty, with the inputs that gave it. It is never changed."""

    casualty = models.ForeignKey(Casualty, models.CASCADE, related_name="results")
    cause = models.CharField(max_length=100)
    tooth_volume_mm3 = models.FloatField(null=True)
    created_at = models.DateTimeField(auto_now_add=True)

    def __str__(self) -> str:
        return f"{self.decision} at {self.created_at}"
