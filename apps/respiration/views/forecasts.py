from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import user_of, visible_or_404
from apps.learning.services import TRAINERS
from apps.respiration.models import Comparison, Forecast, ForecastModel
from apps.respiration.services.forecasts import predictions_of
from apps.respiration.views import plots


def _context(comparison: Comparison) -> dict[str, object]:
    session = comparison.session
    axes = plots.AXIS_NAMES[3] if session.axis_count == 3 else []
    return {
        "comparison": comparison,
        "session": session,
        "job": comparison.job,
        "simulated": session.simulated,
        "axes": axes,
    }


@require_safe
def comparison(request: HttpRequest, pk: int) -> HttpResponse:
    comparison = visible_or_404(request, Comparison, pk)
    forecasts = list(comparison.forecasts.order_by("horizon_ms", "pk"))
    scored = [forecast for forecast in forecasts if forecast.metrics.get("mae_3d_mm") is not None]
    worst_first = sorted(scored, key=lambda forecast: -forecast.metrics["mae_3d_mm"])
    best = list({forecast.horizon_ms: forecast for forecast in worst_first}.values())
    return render(request, "respiration/comparison.html", _context(comparison) | {"forecasts": forecasts, "best": best})


@require_safe
def forecast(request: HttpRequest, pk: int) -> HttpResponse:
    forecast = visible_or_404(request, Forecast, pk)
    context = _context(forecast.comparison) | {"forecast": forecast}
    if forecast.predictions_id:
        arrays = predictions_of(forecast)
        context |= {
            "axis_plots": plots.forecast_against_truth(arrays),
            "error_plot": plots.error_over_time(arrays),
            "path_plot": context["axes"] and plots.path(arrays),
        }
    return render(request, "respiration/forecast.html", context)


@require_safe
def model(request: HttpRequest, pk: int) -> HttpResponse:
    model = visible_or_404(request, ForecastModel, pk)
    tables = {
        "later_part": "On the last 20% of its sessions, which it never saw",
        "unseen_patient": "On a patient left out of a second training",
    }
    context = {
        "model": model,
        "job": model.job,
        "simulated": model.simulated,
        "tables": [(title, model.metrics[name]) for name, title in tables.items() if name in model.metrics],
        "sessions": model.sessions.select_related("patient").order_by("pk"),
        "may_train": user_of(request).holds(TRAINERS, model.team_id),
    }
    return render(request, "respiration/model.html", context)
