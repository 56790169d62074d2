from django.db.models import Count, Min
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import user_of, visible
from apps.accounts.views.merged import redirect_to_successor
from apps.core.paging import page_of
from apps.patients.models import Patient
from apps.triage.figures import plots
from apps.triage.figures.averages import averages_of
from apps.triage.models import LABELS, Casualty, Circumstance
from apps.triage.services.queues import advice_for
from apps.triage.services.recordings import spectra_of
from apps.triage.services.review import OVERRIDES
from apps.triage.views.context import incident_context

MOST_PATIENTS_OFFERED = 30
MOST_RECORDS_SHOWN = 100


@require_safe
def casualty(request: HttpRequest, pk: int) -> HttpResponse:
    casualty = visible(request, Casualty).filter(pk=pk).first()
    if casualty is None:
        return redirect_to_successor(request, Casualty, pk)
    scans = casualty.scans.prefetch_related("upload").order_by("measured_at", "pk")
    page = page_of(request, scans, 100)
    shown = next((scan for scan in page if str(scan.pk) == request.GET.get("scan")), page[0] if page else None)
    context = incident_context(request, casualty.incident) | {
        "casualty": casualty,
        "patient": casualty.patient_id and visible(request, Patient).filter(pk=casualty.patient_id).first(),
        "page": page,
        "shown": shown,
        "shown_plot": shown and plots.recorded(spectra_of([shown])[0]),
        "averages": averages_of(casualty),
        "history": casualty.results.order_by("-pk")[:MOST_RECORDS_SHOWN],
        "events": casualty.events.select_related("user").order_by("-pk")[:MOST_RECORDS_SHOWN],
        "advice": advice_for(casualty).text,
        "labels": LABELS,
        "overrides": OVERRIDES.items(),
        "circumstances": Circumstance.choices,
        "uploads": _uploads(casualty),
        "found_patients": _found_patients(request),
    }
    return render(request, "triage/casualty.html", context)


def _uploads(casualty: Casualty) -> list[tuple[int, str]]:
    rows = casualty.scans.values_list("upload").annotate(Count("pk"), Min("file")).order_by("-upload")
    return [(pk, f"Upload {pk}: {count} from {first}") for pk, count, first in rows]


def _found_patients(request: HttpRequest) -> list[Patient]:
    text = request.GET.get("patient", "").strip()
    return list(Patient.objects.visible_to(user_of(request)).search(text)[:MOST_PATIENTS_OFFERED]) if text else []
