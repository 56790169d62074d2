from typing import Any

from django.db.models import Model

from apps.accounts.models import AuditEntry, User


def record(user: User | None, action: str, subject: Model | None, team_id: int | None, **details: Any) -> None:
    """Call inside the transaction of the change. `details` must hold no names or other personal data."""
    AuditEntry.objects.create(
        user=user,
        team_id=team_id,
        action=action,
        subject_kind=str(subject._meta.verbose_name) if subject else "",
        subject_id=subject.pk if subject else None,
        details=details,
    )


def record_for_account(user: User | None, action: str, account: User | None, **details: Any) -> None:
    """An event of an account enters the trail of each team that the account is in at that moment."""
    team_ids = set(account.memberships.values_list("team_id", flat=True)) if account else set()
    for team_id in team_ids or [None]:
        record(user, action, account, team_id, **details)
