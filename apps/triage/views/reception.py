from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import visible_or_404
from apps.core.paging import page_of
from apps.triage.models import Incident
from apps.triage.services import queues
from apps.triage.views.context import incident_context


@require_safe
def reception(request: HttpRequest, pk: int) -> HttpResponse:
    incident = visible_or_404(request, Incident, pk)
    # The rates count an hour's scans, which after a bulk upload would hold up the lists.
    if "rates" in request.GET:
        return render(request, "triage/station_rates.html", {"rates": queues.station_rates(incident)})
    again = request.GET.get("list") == "again"
    queue = queues.to_measure_again(incident) if again else queues.waiting(incident)
    # Sorting bare ids is several times quicker than sorting whole rows.
    page = page_of(request, queue.values_list("pk", flat=True))
    people = incident.casualties.in_bulk(list(page))
    context = incident_context(request, incident) | {
        "again": again,
        "page": page,
        "rows": [(people[pk], again and queues.advice_for(people[pk])) for pk in page if pk in people],
    }
    return render(request, "triage/reception.html", context)
