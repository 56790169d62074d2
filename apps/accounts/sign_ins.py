"""Enters sign-ins in the audit trail, whichever backend made them."""

from typing import Any

from apps.accounts import audit
from apps.accounts.models import User
from apps.accounts.services.enrolment import find_user


def record_sign_in(user: User, **signal: Any) -> None:
    details = {"through": "single sign-on"} if user.uses_single_sign_on else {}
    audit.record_for_account(user, "user.signed_in", user, **details)


def record_sign_out(user: User | None, **signal: Any) -> None:
    if user:
        audit.record_for_account(user, "user.signed_out", user)


def record_failure(credentials: dict[str, Any], **signal: Any) -> None:
    """What was typed is left out: it is often a password in the wrong box."""
    audit.record_for_account(None, "user.sign_in_failed", find_user(credentials.get("username", "")))
