"""Turns a provider's claims into an account, whose teams and roles follow its groups."""

import re
from collections import defaultdict
from collections.abc import Mapping
from itertools import chain, count
from typing import Any

from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import Identity, Team, User
from apps.accounts.oidc.configuration import Provider
from apps.accounts.services import enrolment, teams
from apps.core.locks import Lock

LONGEST_NAME = 140


@transaction.atomic
def admit(provider: Provider, claims: Mapping[str, Any]) -> User | None:
    """None for a person who may not enter. Roles that they have lost are taken away all the same."""
    Lock.SINGLE_SIGN_ON.hold_in_transaction(0)
    groups = _groups(claims, provider.groups_claim)
    granted: dict[str, set[str]] = defaultdict(set)
    for group, team_name, role in provider.grants:
        if group in groups:
            granted[team_name].add(role)

    account = User.objects.filter(identity__issuer=provider.issuer, identity__subject=claims["sub"]).first()
    is_new = account is None
    if account is None and granted:
        account = User.objects.create_user(_free_name(str(claims.get(provider.username_claim) or claims["sub"])))
        Identity.objects.create(user=account, issuer=provider.issuer, subject=claims["sub"])
    if account:
        _set_memberships(teams.locked(account), granted)
        if is_new:
            audit.record_for_account(None, "user.created", account, through="single sign-on")
        if granted and account.is_active:
            return account
    audit.record_for_account(None, "user.sign_in_failed", account, through="single sign-on")
    return None


def _groups(claims: Mapping[str, Any], claim: str) -> list[Any]:
    """A claim's name may hold dots of its own, or be a path such as `realm_access.roles`."""
    found: Any = claims
    for step in [claim] if claim in claims else claim.split("."):
        found = found.get(step) if isinstance(found, Mapping) else None
    return found if isinstance(found, list) else [found]


def _free_name(wanted: str) -> str:
    """A name proves nothing, so an account that has it already is never reused."""
    name = re.sub(r"[^\w.@+-]", "_", User.normalize_username(wanted))[:LONGEST_NAME]
    candidates = chain([name, f"{name}-sso"], (f"{name}-sso{number}" for number in count(2)))
    return next(free for free in candidates if not User.objects.filter(username__iexact=free).exists())


def _set_memberships(account: User, granted: Mapping[str, set[str]]) -> None:
    for team in Team.objects.visible_to(account).exclude(name__in=list(granted)):
        enrolment.assign_roles(None, team, account, [])
    for name, roles in granted.items():
        enrolment.assign_roles(None, enrolment.find_or_create_team(None, name)[0], account, roles)
