import hashlib
from collections import Counter

from django.db.models import Count, Exists, F, Max, OuterRef, Q, QuerySet
from django.db.models.functions import Floor, Least
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.models import Role, Team
from apps.accounts.scoping import teams_where, user_of, visible, visible_or_404
from apps.core.paging import page_of
from apps.patients.models import Patient
from apps.triage.models import DECISIONS, Casualty, Incident, Instrument, ScanUpload
from apps.triage.science.vocabulary import Decision
from apps.triage.services import incidents as services
from apps.triage.views import plots
from apps.uploads.models import Rejection

RECENT_UPLOADS = 6


@require_safe
def incidents(request: HttpRequest) -> HttpResponse:
    rows = visible(request, Incident).select_related("team").order_by("-pk")
    rows = rows.annotate(
        people=Count("casualties"), above=Count("casualties", filter=Q(casualties__decision=Decision.ABOVE.value))
    )
    context = {"page": page_of(request, rows), "teams": teams_where(user_of(request), services.OPENERS)}
    return render(request, "triage/incidents.html", context)


@require_safe
def incident(request: HttpRequest, pk: int) -> HttpResponse:
    incident = visible_or_404(request, Incident, pk)
    user = user_of(request)
    census = list(
        incident.casualties.values_list("decision", Least(Floor(F("dose_gy") / plots.BIN_GY), float(plots.LAST_BIN)))
        .annotate(Count("pk"), Max("updated_at"))
        .order_by()
    )
    own_uploads = visible(request, ScanUpload).filter(incident=incident).select_related("job", "created_by")
    has_rejections = Exists(Rejection.objects.filter(upload=OuterRef("pk")))
    uploads = list(own_uploads.annotate(has_rejections=has_rejections).order_by("-pk")[:RECENT_UPLOADS])
    jobs = [(upload.job.state, upload.job.message) for upload in uploads if upload.job]
    version = hashlib.sha256(repr((sorted(census), jobs)).encode()).hexdigest()[:12]
    if request.headers.get("HX-Request") and request.GET.get("seen") == version:
        return HttpResponse(status=204)

    totals: Counter[str] = Counter()
    for decision, _, count, _ in census:
        totals[decision] += count
    by_dose = {(decision, int(index)): count for decision, index, count, _ in census}
    instruments = visible(request, Instrument)
    context = {
        "incident": incident,
        "simulated": incident.simulated,
        "version": version,
        "total": totals.total(),
        "tiles": [(value, name, totals[value]) for value, name in DECISIONS],
        "distribution": totals.total() > totals[Decision.NOT_MEASURED]
        and plots.dose_distribution(by_dose, incident.threshold_gy),
        "page": page_of(request, _matching(request, incident)),
        "uploads": uploads,
        "team_ids": user.team_ids(),
        "instruments": instruments if incident.simulated else instruments.filter(simulated=False),
        "last_instrument": next((each.instrument_id for each in uploads if each.created_by == user), None),
        "may_upload": user.holds(services.UPLOADERS, *incident.team_ids()),
        "may_register": user.holds(services.REGISTRARS, *incident.team_ids()),
        "may_change": user.holds(services.LEADERS, incident.team_id),
        "other_teams": user.holds([Role.ADMINISTRATOR], incident.team_id) and Team.objects.exclude(pk=incident.team_id),
    }
    return render(request, "triage/incident.html", context)


def _matching(request: HttpRequest, incident: Incident) -> QuerySet[Casualty]:
    casualties = incident.casualties.worst_first().select_related("patient")
    if decision := request.GET.get("decision"):
        casualties = casualties.filter(decision=decision)
    if text := request.GET.get("q", "").strip():
        named = Patient.objects.visible_to(user_of(request)).search(text)
        casualties = casualties.filter(Q(tag__icontains=text) | Q(patient__in=named))
    return casualties
