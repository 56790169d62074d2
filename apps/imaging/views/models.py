from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import teams_where, user_of, visible, visible_or_404
from apps.core.paging import page_of
from apps.imaging.models import METHODS, PseudoCtModel, Series
from apps.imaging.views.reports import report_of
from apps.learning.services import TRAINERS

MOST_SERIES_OFFERED = 1000


def _paired_series(request: HttpRequest) -> list[tuple[int, str]]:
    rows = visible(request, Series).select_related("patient").defer("header")
    rows = rows.filter(patient__in=rows.filter(modality="CT").values("patient")).order_by("-patient", "pk")
    return [(each.pk, f"{each.patient.identifier}: {each}") for each in rows[:MOST_SERIES_OFFERED]]


@require_safe
def models(request: HttpRequest) -> HttpResponse:
    context = {
        "page": page_of(request, visible(request, PseudoCtModel).select_related("job").order_by("-pk")),
        "teams": teams_where(user_of(request), TRAINERS),
        "paired_series": _paired_series(request),
        "methods": METHODS,
    }
    return render(request, "imaging/models.html", context)


@require_safe
def model(request: HttpRequest, pk: int) -> HttpResponse:
    model = visible_or_404(request, PseudoCtModel, pk)
    validations = list(model.validations.select_related("job").order_by("-pk"))
    context = {
        "model": model,
        "job": validations[0].job if validations else model.job,
        "simulated": model.simulated,
        "report": model.metrics and report_of(model.metrics),
        "validations": [(each, report_of(each.metrics)) for each in validations if each.metrics],
        "rejected": model.upload and model.upload.rejected.count(),
        "paired_series": _paired_series(request),
        "may_train": user_of(request).holds(TRAINERS, model.team_id),
    }
    return render(request, "imaging/model.html", context)
