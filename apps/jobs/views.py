from django.contrib.auth.decorators import login_not_required
from django.db import Error
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import visible
from apps.core.paging import page_of
from apps.jobs.models import Job, JobState
from apps.jobs.workers import living_workers, unserved_queues


@require_safe
def jobs(request: HttpRequest) -> HttpResponse:
    rows = visible(request, Job).select_related("created_by").order_by("-pk")
    if state := request.GET.get("state"):
        rows = rows.filter(state=state)
    context = {
        "page": page_of(request, rows),
        "states": JobState.choices,
        "workers": living_workers(),
        "unserved": unserved_queues(),
    }
    return render(request, "jobs/jobs.html", context)


@login_not_required
@require_safe
def health(request: HttpRequest) -> HttpResponse:
    try:
        missing = [f"{queue} worker" for queue in unserved_queues()]
    except Error:
        missing = ["database"]
    response = JsonResponse({"healthy": not missing, "missing": missing}, status=503 if missing else 200)
    # Django logs each 5xx as an error, and a probe during start-up is none.
    response._has_been_logged = True  # type: ignore[attr-defined]
    return response
