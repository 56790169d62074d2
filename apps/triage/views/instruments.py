from django.db.models import Prefetch
from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import teams_where, user_of, visible, visible_or_404
from apps.core.paging import page_of
from apps.learning.models import ModelState
from apps.learning.services import TRAINERS
from apps.triage.figures import plots
from apps.triage.figures.control_chart import control_chart
from apps.triage.models import LABELS, METHODS, Calibration, Instrument, Scan
from apps.triage.services.incidents import UPLOADERS
from apps.triage.services.labelling import corrected_count

CHARTED_CHECKS, LISTED_CHECKS = 500, 10


@require_safe
def instruments(request: HttpRequest) -> HttpResponse:
    approved = (
        Calibration.objects.filter(state=ModelState.APPROVED).defer("metrics", "proposed_labels").order_by("-version")
    )
    rows = visible(request, Instrument).select_related("team")
    rows = rows.prefetch_related(Prefetch("calibrations", approved, to_attr="approved"))
    context = {"page": page_of(request, rows), "teams": teams_where(user_of(request), TRAINERS)}
    return render(request, "triage/instruments.html", context)


@require_safe
def instrument(request: HttpRequest, pk: int) -> HttpResponse:
    instrument = visible_or_404(request, Instrument, pk)
    measured = list(instrument.checks.standing().order_by("-measured_at", "-pk")[:CHARTED_CHECKS])
    checks = list(instrument.checks.select_related("upload__job", "withdrawn_by").order_by("-pk")[:LISTED_CHECKS])
    context = {
        "instrument": instrument,
        "instruments": [instrument],
        "checks": checks,
        "chart": measured and control_chart(measured[::-1]),
        "job": checks[0].upload.job if checks else None,
        "may_check": user_of(request).holds(UPLOADERS, instrument.team_id),
        "simulated": instrument.simulated,
        "calibrations": instrument.calibrations.select_related("job")
        .defer("metrics", "proposed_labels")
        .order_by("-version"),
        "waiting": Scan.objects.filter(upload__instrument=instrument, label="").count(),
        "methods": METHODS,
        "may_train": user_of(request).holds(TRAINERS, instrument.team_id),
    }
    return render(request, "triage/instrument.html", context)


@require_safe
def calibration(request: HttpRequest, pk: int) -> HttpResponse:
    calibration = visible_or_404(request, Calibration, pk)
    reports = calibration.metrics.get("methods", {})
    labels = [name for _, name in LABELS]
    methods = [
        {
            **reports[method],
            "name": name,
            "serves": method == calibration.method,
            "confusion": list(zip(labels, reports[method]["confusion"], strict=True)),
            "figure": plots.predicted_against_given(reports[method]),
        }
        for method, name in METHODS
        if method in reports
    ]
    context = {
        "model": calibration,
        "job": calibration.job,
        "simulated": calibration.simulated,
        "methods": methods,
        "labels": labels,
        "corrected": corrected_count(calibration),
        "rejected": calibration.upload and calibration.upload.rejected.count(),
        "may_train": user_of(request).holds(TRAINERS, calibration.team_id),
    }
    return render(request, "triage/calibration.html", context)
