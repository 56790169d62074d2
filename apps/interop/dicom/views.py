from django.conf import settings
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.models import Team
from apps.accounts.scoping import user_of, visible, visible_or_404
from apps.accounts.services.teams import ADMINISTRATORS
from apps.interop.dicom.models import Caller, Destination
from apps.interop.dicom.services.peers import possible_filers


@require_safe
def network(request: HttpRequest, pk: int) -> HttpResponse:
    team = visible_or_404(request, Team, pk)
    user_of(request).require(ADMINISTRATORS, team.pk)
    context = {
        "team": team,
        "callers": visible(request, Caller).filter(team=team).select_related("filed_by").order_by("name"),
        "destinations": visible(request, Destination).filter(team=team).order_by("name"),
        "filers": possible_filers(team.pk),
        "ae_title": settings.DICOM_AE_TITLE,
        "port": settings.DICOM_PORT,
    }
    return render(request, "dicom/network.html", context)
