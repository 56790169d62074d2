import hashlib
from collections.abc import Iterable
from functools import cached_property
from typing import Self, TypeVar

from django.contrib.auth.models import AbstractUser
from django.core.exceptions import PermissionDenied
from django.db import models
from django.utils import timezone

Row = TypeVar("Row", bound=models.Model)


class Role(models.TextChoices):
    ADMINISTRATOR = "administrator"
    PHYSICIST = "physicist"
    CLINICIAN = "clinician"
    OPERATOR = "operator"


class TeamScoped(models.QuerySet[Row]):
    """The one way in which rows reach a user. Subclasses say where their team is found."""

    team_path = "team"

    def visible_to(self, user: "User") -> Self:
        return self.filter(**{f"{self.team_path}__in": user.team_ids()})


class TeamQuerySet(TeamScoped["Team"]):
    team_path = "pk"


class Team(models.Model):
    name = models.CharField(max_length=100, unique=True)

    objects = TeamQuerySet.as_manager()

    class Meta:
        ordering = ("name",)

    def __str__(self) -> str:
        return self.name


class User(AbstractUser):
    # The administrator who was shown the present password, until its owner replaces it.
    password_known_to = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="+")
    # Who may have a way in. A change of password does not shorten it, as any of them could have made the change.
    keyholders = models.ManyToManyField("self", symmetrical=False, blank=True, related_name="+")

    @cached_property
    def grants(self) -> list[tuple[int, str]]:
        """Pairs of team and role, read once for a request."""
        return list(self.memberships.values_list("team_id", "role"))

    def team_ids(self, *roles: Role) -> set[int]:
        """The teams in which the user holds one of the roles, or any role when none is named."""
        return {team for team, role in self.grants if not roles or role in roles}

    def holds(self, roles: Iterable[Role], *team_ids: int) -> bool:
        return not self.team_ids(*roles).isdisjoint(team_ids)

    def require(self, roles: Iterable[Role], *team_ids: int) -> None:
        if not self.holds(roles, *team_ids):
            raise PermissionDenied(f"This needs the role of {' or '.join(roles)}.")

    def hold_password(self) -> None:
        """Until the transaction ends. A request that began before a change of password cannot outlive the change."""
        if not User.objects.select_for_update(no_key=True).filter(pk=self.pk, password=self.password):
            raise PermissionDenied("Your password has just been changed.")

    @property
    def is_administrator(self) -> bool:
        return bool(self.team_ids(Role.ADMINISTRATOR))

    @property
    def uses_single_sign_on(self) -> bool:
        return hasattr(self, "identity")


class Identity(models.Model):
    """Who an account is at the OpenID Connect provider. Only issuer and subject are stable: names can pass on."""

    user = models.OneToOneField(User, models.CASCADE, related_name="identity")
    issuer = models.TextField()
    subject = models.TextField()

    class Meta:
        constraints = (models.UniqueConstraint(fields=["issuer", "subject"], name="one_account_for_an_identity"),)

    def __str__(self) -> str:
        return f"{self.user} at {self.issuer}"


class Membership(models.Model):
    user = models.ForeignKey(User, models.CASCADE, related_name="memberships")
    team = models.ForeignKey(Team, models.CASCADE, related_name="memberships")
    role = models.CharField(max_length=20, choices=Role.choices)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["user", "team", "role"], name="one_grant_of_a_role"),)

    def __str__(self) -> str:
        return f"{self.user}: {self.role} in {self.team}"


class TokenQuerySet(models.QuerySet["Token"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(user=user)

    def live(self) -> Self:
        return self.filter(revoked_at=None).exclude(expires_at__lte=timezone.now())


class Token(models.Model):
    """The secret is 256 random bits, so a plain hash protects it as well as a slow one would."""

    user = models.ForeignKey(User, models.CASCADE, related_name="tokens")
    name = models.CharField(max_length=100)
    digest = models.CharField(max_length=64, unique=True)
    created_at = models.DateTimeField(auto_now_add=True)
    last_used_at = models.DateTimeField(null=True)
    revoked_at = models.DateTimeField(null=True)
    expires_at = models.DateTimeField(null=True)  # A token from before expiry existed has none.
    read_only = models.BooleanField(default=False)

    objects = TokenQuerySet.as_manager()

    def __str__(self) -> str:
        return self.name

    @staticmethod
    def digest_of(secret: str) -> str:
        return hashlib.sha256(secret.encode()).hexdigest()


class Receipt(models.Model):
    """The answer to a POST that had an `Idempotency-Key`."""

    user = models.ForeignKey(User, models.CASCADE, related_name="+")
    key_digest = models.CharField(max_length=64)
    fingerprint = models.CharField(max_length=64)
    sealed_answer = models.TextField()
    created_at = models.DateTimeField(auto_now_add=True, db_index=True)

    class Meta:
        constraints = (models.UniqueConstraint(fields=["user", "key_digest"], name="one_receipt_for_a_key"),)

    def __str__(self) -> str:
        return f"Receipt {self.pk}"


class AuditQuerySet(models.QuerySet["AuditEntry"]):
    def visible_to(self, user: User) -> Self:
        return self.filter(team__in=user.team_ids(Role.ADMINISTRATOR))


class AuditEntry(models.Model):
    """Names its subject by kind and id, so that the trail itself holds no personal data."""

    at = models.DateTimeField(auto_now_add=True)
    user = models.ForeignKey(User, models.PROTECT, null=True, related_name="+")
    team = models.ForeignKey(Team, models.PROTECT, null=True, related_name="+")
    action = models.CharField(max_length=60)
    subject_kind = models.CharField(max_length=60, blank=True)
    subject_id = models.BigIntegerField(null=True)
    details = models.JSONField(default=dict)

    objects = AuditQuerySet.as_manager()

    def __str__(self) -> str:
        return f"{self.action} {self.subject_kind} {self.subject_id or ''}".strip()

    @property
    def details_in_words(self) -> str:
        return "; ".join(
            f"{name}: {', '.join(map(str, value)) if isinstance(value, list) else value}"
            for name, value in self.details.items()
            if value != []
        )
