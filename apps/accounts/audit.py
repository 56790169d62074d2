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
