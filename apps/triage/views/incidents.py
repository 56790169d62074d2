import hashlib

from django.core.paginator import Page, Paginator
from django.db.models import Count, Exists, OuterRef, Q
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.models import Role, Team
from apps.accounts.scoping import teams_where, user_of, visible, visible_or_404
from apps.core.paging import page_of
from apps.patients.models import Patient
from apps.triage.figures import plots
from apps.triage.models import DECISIONS, Casualty, Incident, Review, ScanUpload
from apps.triage.models.casualties import URGENCY
from apps.triage.science.vocabulary import Decision
from apps.triage.services import incidents as services
from apps.triage.services.census import Census, census_of
from apps.triage.views.context import incident_context
from apps.uploads.models import Rejection

RECENT_UPLOADS = 6
PEOPLE_PER_PAGE = 25
MOST_PATIENTS_MATCHED = 1000


@require_safe
def incidents(request: HttpRequest) -> HttpResponse:
    page = page_of(request, visible(request, Incident).select_related("team").order_by("-pk"), 20)
    above = Count("urgency", filter=Q(urgency=URGENCY[Decision.ABOVE]))
    tallies = (
        Casualty.objects.filter(incident__in=list(page)).values_list("incident").annotate(Count("urgency"), above=above)
    )
    counts = {pk: numbers for pk, *numbers in tallies}
    context = {
        "page": page,
        "rows": [(incident, *counts.get(incident.pk, (0, 0))) for incident in page],
        "teams": teams_where(user_of(request), services.OPENERS),
    }
    return render(request, "triage/incidents.html", context)


@require_safe
def incident(request: HttpRequest, pk: int) -> HttpResponse:
    incident = visible_or_404(request, Incident, pk)
    user, census = user_of(request), census_of(pk)
    own_uploads = visible(request, ScanUpload).filter(incident=incident).select_related("job", "created_by")
    has_rejections = Exists(Rejection.objects.filter(upload=OuterRef("pk")))
    uploads = list(own_uploads.annotate(has_rejections=has_rejections).order_by("-pk")[:RECENT_UPLOADS])
    jobs = [(upload.job.state, upload.job.message) for upload in uploads if upload.job]
    version = hashlib.sha256(repr((census.changed_at, census.by_decision, jobs)).encode()).hexdigest()[:12]
    if request.headers.get("HX-Request") and request.GET.get("seen") == version:
        return HttpResponse(status=204)

    context = incident_context(request, incident) | {
        "version": version,
        "census": census,
        "total": census.people,
        "tiles": [(value, name, census.by_decision[value]) for value, name in DECISIONS],
        "distribution": census.by_dose and plots.dose_distribution(census.by_dose, incident.threshold_gy),
        "page": _matching(request, incident, census),
        "uploads": uploads,
        "last_instrument": next((each.instrument_id for each in uploads if each.created_by == user), None),
        "may_lead": user.holds(services.LEADERS, incident.team_id),
        "other_teams": user.holds([Role.ADMINISTRATOR], incident.team_id) and Team.objects.exclude(pk=incident.team_id),
    }
    return render(request, "triage/incident.html", context)


def _matching(request: HttpRequest, incident: Incident, census: Census) -> Page[Casualty]:
    casualties = incident.casualties.worst_first().prefetch_related("patient")
    known_count = census.people
    if (decision := request.GET.get("decision", "")) in URGENCY:
        casualties, known_count = casualties.filter(urgency=URGENCY[decision]), census.by_decision[decision]
    if "unsigned" in request.GET:
        return page_of(request, casualties.exclude(review=Review.SIGNED), PEOPLE_PER_PAGE)
    if text := request.GET.get("q", "").strip():
        patients = Patient.objects.visible_to(user_of(request)).search(text).values_list("pk", flat=True)
        named = Q(tag__icontains=text) | Q(name__icontains=text) | Q(patient__in=list(patients[:MOST_PATIENTS_MATCHED]))
        return page_of(request, casualties.filter(named), PEOPLE_PER_PAGE)
    paginator = Paginator(casualties, PEOPLE_PER_PAGE)
    paginator.count = known_count
    return paginator.get_page(request.GET.get("page"))
