"""What every act on a casualty shares: the permission, the lock, and the record."""

from collections.abc import Iterable
from datetime import datetime
from typing import Any

from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import Role, User
from apps.core.errors import Conflict
from apps.triage.models import Casualty, Event, Review
from apps.triage.services import results
from apps.triage.services.measuring import hold_inputs_still

CLINICIANS = (Role.CLINICIAN,)
REGISTRARS = (Role.OPERATOR, Role.PHYSICIST, Role.CLINICIAN)


def begin(user: User, roles: Iterable[Role], casualty: Casualty, seen: datetime | None = None) -> Casualty:
    """The casualty as they are now, locked. `seen` is the `updated_at` that the user was shown."""
    user.require(roles, *casualty.incident.team_ids())
    hold_inputs_still()
    found = results.lock(casualty.incident_id, pk=casualty.pk)
    if not found:
        raise Conflict("This casualty has just been merged into another.")
    [locked] = found
    if seen and locked.updated_at > seen:
        raise Conflict("This casualty has changed since you read it. Reload, and look again.")
    locked.incident = casualty.incident
    return locked


def note_new_identity(casualty: Casualty) -> None:
    """Whose result it is has changed, so a signature no longer covers it and hospital systems must look again."""
    if casualty.review == Review.SIGNED:
        casualty.review = Review.RETURNED
        casualty.save(update_fields=["review"])
    results.decisions_changed.send(Casualty, incident_id=casualty.incident_id, casualties=[casualty])


def record(user: User, casualty: Casualty, action: str, text: str, **details: Any) -> None:
    """`text` goes on the casualty's page. `action` and `details` go in the audit trail, so they name nobody."""
    Event.objects.create(casualty=casualty, user=user, text=text)
    audit.record(user, action, casualty, casualty.incident.team_id, **details)
    casualty.updated_at = timezone.now()
    casualty.save(update_fields=["updated_at"])
