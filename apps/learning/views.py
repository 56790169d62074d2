from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import visible
from apps.core.paging import page_of
from apps.learning.models import TrainedModel


@require_safe
def models(request: HttpRequest) -> HttpResponse:
    rows = visible(request, TrainedModel).select_related("job", "created_by").defer("metrics").order_by("-pk")
    return render(request, "learning/models.html", {"page": page_of(request, rows)})
