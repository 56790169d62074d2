from typing import Any

from django.http import HttpRequest

from apps.accounts.scoping import user_of, visible
from apps.triage.models import Incident, Instrument
from apps.triage.services.acts import CLINICIANS, REGISTRARS
from apps.triage.services.incidents import UPLOADERS


def incident_context(request: HttpRequest, incident: Incident) -> dict[str, Any]:
    """What every page of an incident knows."""
    user, teams, instruments = user_of(request), incident.team_ids(), visible(request, Instrument)
    return {
        "incident": incident,
        "simulated": incident.simulated,
        "instruments": instruments if incident.simulated else instruments.filter(simulated=False),
        "team_ids": user.team_ids(),
        "may_upload": user.holds(UPLOADERS, *teams),
        "may_change": user.holds(REGISTRARS, *teams),
        "may_decide": user.holds(CLINICIANS, *teams),
    }
