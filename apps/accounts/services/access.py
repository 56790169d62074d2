"""Passwords, lockouts and deactivation. These open or close an account in all of its teams at once."""

from axes.models import AccessAttempt
from axes.utils import reset as forget_failed_sign_ins
from django.conf import settings
from django.core.exceptions import PermissionDenied
from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import Role, Token, User
from apps.accounts.services import enrolment, teams, tokens
from apps.core.errors import Conflict


def may_manage(actor: User, account: User) -> bool:
    """Whoever can reset a password can act as its owner, so the actor must administer all of the owner's teams."""
    return bool(account.team_ids()) and account.team_ids() <= actor.team_ids(Role.ADMINISTRATOR)


def is_locked_out(account: User) -> bool:
    return AccessAttempt.objects.filter(
        username=account.username,
        failures_since_start__gte=settings.AXES_FAILURE_LIMIT,
        attempt_time__gte=timezone.now() - settings.AXES_COOLOFF_TIME,
    ).exists()


@transaction.atomic
def change_password(user: User, password: str, *, revoke_tokens: bool = False) -> None:
    user.hold_password()
    if revoke_tokens or user.password_known_to_id:
        # The administrator who issued the old password could have made tokens with it.
        tokens.revoke_all(user, Token.objects.visible_to(user))
    user.set_password(password)
    user.password_known_to = None
    user.save(update_fields=["password", "password_known_to"])
    audit.record_for_account(user, "user.password_changed", user)


@transaction.atomic
def reset_password(actor: User, account: User) -> str:
    account = _managed(actor, account)
    teams.require_local(account)
    if account == actor:
        raise Conflict("Change your own password on your account page.")
    forget_failed_sign_ins(username=account.username)
    audit.record_for_account(actor, "user.password_reset", account)
    return enrolment.issue_password(account, shown_to=actor)


@transaction.atomic
def unlock(actor: User, account: User) -> None:
    forget_failed_sign_ins(username=_managed(actor, account).username)
    audit.record_for_account(actor, "user.unlocked", account)


@transaction.atomic
def set_active(actor: User, account: User, *, active: bool) -> None:
    account = _managed(actor, account)
    if not active:
        teams.require_another_administrator(account, account.team_ids())
    account.is_active = active
    account.save(update_fields=["is_active"])
    audit.record_for_account(actor, "user.activated" if active else "user.deactivated", account)


@transaction.atomic
def revoke_tokens(actor: User, account: User) -> None:
    tokens.revoke_all(actor, Token.objects.visible_to(_managed(actor, account)))


def _managed(actor: User, account: User) -> User:
    account = teams.locked(account)
    if not may_manage(actor, account):
        raise PermissionDenied("This needs the role of administrator in every team of this account.")
    return account
