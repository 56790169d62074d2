from django.http import HttpRequest, HttpResponse
from django.shortcuts import render
from django.views.decorators.http import require_safe

from apps.accounts.scoping import user_of, visible, visible_or_404
from apps.core.paging import page_of
from apps.learning.models import ModelState
from apps.learning.services import TRAINERS
from apps.patients.choosing import patient_choice
from apps.respiration.models import METHODS, ForecastModel, Session
from apps.respiration.science.summary import summarise
from apps.respiration.services import sessions as services
from apps.respiration.services import traces
from apps.respiration.views import plots

MOST_CHOICES = 200
MOST_COLUMNS_PREVIEWED = 8


def _models(request: HttpRequest, session: Session | None = None) -> list[ForecastModel]:
    models = visible(request, ForecastModel).exclude(weights=None).exclude(state=ModelState.RETIRED).defer("metrics")
    if session and not session.simulated:
        models = models.filter(simulated=False)
    return list(models.order_by("-pk")[:MOST_CHOICES])


@require_safe
def sessions(request: HttpRequest) -> HttpResponse:
    user = user_of(request)
    rows = visible(request, Session).select_related("patient", "job").order_by("-pk")
    context = {
        "page": page_of(request, rows),
        "may_record": user.team_ids(*services.RECORDERS),
        "may_train": user.team_ids(*TRAINERS),
        "trainable": [
            (each.pk, f"{each.patient.name}: {each}") for each in rows.exclude(axis_count=None)[:MOST_CHOICES]
        ],
        "methods": METHODS,
        "models": _models(request),
        **patient_choice(request, services.RECORDERS),
    }
    return render(request, "respiration/sessions.html", context)


@require_safe
def session(request: HttpRequest, pk: int) -> HttpResponse:
    session = visible_or_404(request, Session, pk)
    context: dict[str, object] = {
        "session": session,
        "job": session.job,
        "simulated": session.simulated,
        "may_record": user_of(request).holds(services.RECORDERS, session.team_id),
        "may_train": user_of(request).holds(TRAINERS, session.team_id),
    }
    if session.axis_count:
        trace = traces.load(session)
        siblings = Session.objects.filter(patient=session.patient_id).exclude(pk=pk).exclude(axis_count=None)
        context |= {
            "summary": session.summary or summarise(trace),
            "trace_plot": plots.trace_plot(trace),
            "comparisons": session.comparisons.select_related("job", "model")
            .prefetch_related("forecasts")
            .order_by("-pk")[:50],
            "methods": METHODS,
            "models": _models(request, session),
            "siblings": siblings.order_by("-pk")[:MOST_CHOICES],
            "may_reread": session.job and not services.is_in_use(session),
        }
    elif session.job and session.job.error:
        columns = services.preview(session)[:MOST_COLUMNS_PREVIEWED]
        context["previews"] = [(name, plots.column_plot(values)) for name, values in columns]
    return render(request, "respiration/session.html", context)


@require_safe
def replay(request: HttpRequest, pk: int) -> HttpResponse:
    session = visible_or_404(request, Session, pk)
    context = {
        "session": session,
        "simulated": session.simulated,
        "axes": list(enumerate(plots.AXIS_NAMES[traces.require_samples(session)])),
        "models": [model for model in _models(request, session) if model.state == ModelState.APPROVED],
    }
    return render(request, "respiration/replay.html", context)
