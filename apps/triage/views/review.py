from django.core.paginator import Paginator
from django.db.models import Count, Max
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import visible_or_404
from apps.core.paging import page_of
from apps.triage.models import DECISIONS, Incident, Review
from apps.triage.services.review import unsigned
from apps.triage.views.context import incident_context

ROWS = 25


@require_safe
def review(request: HttpRequest, pk: int) -> HttpResponse:
    incident = visible_or_404(request, Incident, pk)
    # Writers take turns, so whatever this page misses is stamped later than this. The clock gives no such promise.
    seen = incident.casualties.aggregate(latest=Max("updated_at"))["latest"]
    waiting = dict(unsigned(incident).values_list("decision").annotate(Count("pk")).order_by())
    people = incident.casualties.worst_first()
    returned = people.filter(review=Review.RETURNED).select_related("signed_by")
    context = incident_context(request, incident) | {
        "seen": seen,
        "recalled": page_of(request, people.filter(recalled_at__isnull=False), ROWS),
        "returned": Paginator(returned, ROWS).get_page(request.GET.get("returned")),
        "waiting": [(value, name, waiting[value]) for value, name in DECISIONS if value in waiting],
        "total_waiting": sum(waiting.values()),
    }
    return render(request, "triage/review.html", context)
