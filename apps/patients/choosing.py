from collections.abc import Iterable
from typing import Any

from django.http import HttpRequest

from apps.accounts.models import Role
from apps.accounts.scoping import user_of
from apps.patients.models import Patient

MOST_OFFERED = 100


def patient_choice(request: HttpRequest, roles: Iterable[Role]) -> dict[str, Any]:
    """The context of patients/choose.html: the newest patients for whom the user may act, or those searched for."""
    patients = Patient.objects.filter(team__in=user_of(request).team_ids(*roles))
    text = request.GET.get("patient", "")
    offered = list(patients.search(text).order_by("-pk")[: MOST_OFFERED + 1])
    return {"patients": offered[:MOST_OFFERED], "patient_search": bool(text) or len(offered) > MOST_OFFERED}
