"""Forecasts of stored sessions."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from itertools import chain
from typing import Any

import numpy as np
from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import User
from apps.core.errors import Conflict, InputError
from apps.core.progress import Progress, step_of
from apps.jobs.services import enqueue
from apps.learning.services import arrays_of
from apps.respiration.models import Comparison, Forecast, ForecastModel, Session
from apps.respiration.science.vocabulary import Method
from apps.respiration.services import traces
from apps.respiration.services.sessions import RECORDERS
from apps.respiration.services.training import TRAINING_SHARE, has_seen, require_usable
from apps.uploads.arrays import read_arrays, store_arrays

STORED_ARRAYS = ("issued_s", "target_s", "forecast", "radius_mm", "reliable", "truth")
FIGURES = {
    "mae_3d_mm": "MAE, mm",
    "reduction": "Reduction",
    "relative_squared_error": "RSE",
    "rmse_mm": "RMSE, mm",
    "p95_mm": "95th pct, mm",
    "max_mm": "Max, mm",
    "seconds_over_2mm": "Over 2 mm, s",
    "coverage": "Radius coverage",
}


@transaction.atomic
def start_comparison(
    user: User,
    session: Session,
    horizons_ms: Sequence[float],
    methods: Sequence[str],
    *,
    fit_fraction: float,
    model: ForecastModel | None = None,
    surrogate: Session | None = None,
) -> Comparison:
    """`model` is the starting point of its own method; any other method starts afresh."""
    user.require(RECORDERS, session.team_id)
    traces.require_samples(session)
    if surrogate:
        _check_surrogate(session, surrogate, fit_fraction)
    if model:
        _check_model(model, methods, fit_fraction, [session, *filter(None, [surrogate])])
    comparison = Comparison.objects.create(session=session, surrogate=surrogate, model=model, fit_fraction=fit_fraction)
    forecasts = Forecast.objects.bulk_create(
        Forecast(comparison=comparison, method=method, horizon_ms=horizon)
        for method in dict.fromkeys(methods)
        for horizon in sorted(set(horizons_ms))
    )
    page = (forecasts[0] if len(forecasts) == 1 else comparison).get_absolute_url()
    title = f"Forecast breathing session {session.pk}"
    comparison.job = enqueue(
        user, session.team_id, "respiration.compare", title=title, page=page, comparison_id=comparison.pk
    )
    comparison.save(update_fields=["job"])
    audit.record(user, "created", comparison, session.team_id)
    return comparison


def _check_surrogate(session: Session, surrogate: Session, fit_fraction: float) -> None:
    traces.require_samples(surrogate)
    if surrogate == session or surrogate.patient_id != session.patient_id or surrogate.simulated != session.simulated:
        raise InputError("The surrogate must be another session of the same patient, recorded with it.", ["surrogate"])
    if not fit_fraction:
        raise InputError("The correlation model needs a part of the session to fit on.", ["fit_fraction"])


def _check_model(model: ForecastModel, methods: Sequence[str], fit_fraction: float, sessions: list[Session]) -> None:
    require_usable(model, simulated=sessions[0].simulated)
    if model.method not in methods:
        raise InputError(f"{model} is a model of the method {model.method}.", ["method"])
    if fit_fraction < TRAINING_SHARE and has_seen(model, sessions):
        reason = f"{model} was trained on the first {TRAINING_SHARE:.0%} of this session, which cannot also test it."
        raise InputError(reason, ["fit_fraction"])


def run(comparison: Comparison, progress: Progress) -> str:
    # Imported here so that the web process does not load torch.
    from apps.respiration.science.evaluation import evaluate

    trace = traces.load(comparison.session)
    surrogate = None
    if comparison.surrogate:
        surrogate = traces.load(comparison.surrogate)
        surrogate.time_s[:] += comparison.surrogate.lead_s - comparison.session.lead_s
    pending: dict[str, list[Forecast]] = {}
    for forecast in comparison.forecasts.filter(predictions=None):
        pending.setdefault(forecast.method, []).append(forecast)

    refusal = None
    for step, (method, forecasts) in enumerate(pending.items()):
        report = step_of(progress, step, len(pending), forecasts[0].get_method_display())
        base = arrays_of(comparison.model) if comparison.model and comparison.model.method == method else None
        horizons_s = [forecast.horizon_ms / 1000 for forecast in forecasts]
        try:
            evaluations = evaluate(
                trace,
                Method(method),
                horizons_s,
                comparison.fit_fraction,
                base,
                seed=0,
                progress=report,
                surrogate=surrogate,
            )
        except InputError as error:
            refusal = error
            comparison.forecasts.filter(method=method).update(refusal=str(error))
            continue
        for forecast, evaluation in zip(forecasts, evaluations, strict=True):
            measured = trace.tracked[len(trace) - len(evaluation.issued_s) :]
            forecast.predictions = store_arrays({name: getattr(evaluation, name)[measured] for name in STORED_ARRAYS})
            forecast.metrics, forecast.refusal, forecast.software_version = evaluation.metrics, "", version("radweb")
            forecast.save()
    done = comparison.forecasts.exclude(predictions=None).count()
    if refusal and not done:
        raise refusal
    return f"{done} of {comparison.forecasts.count()} forecasts made."


def predictions_of(forecast: Forecast) -> dict[str, np.ndarray]:
    if forecast.predictions is None:
        raise Conflict(forecast.refusal or "This forecast has not been computed yet.")
    return read_arrays(forecast.predictions)


def prediction_table(forecast: Forecast) -> Iterator[Sequence[Any]]:
    arrays = predictions_of(forecast)
    header = ("issued_s", "target_s", *forecast.comparison.session.columns, "radius_mm", "reliable")
    rows = traces.rounded_rows(*(arrays[name] for name in ("issued_s", "target_s", "forecast", "radius_mm")))
    return chain([header], ((*row, int(reliable)) for row, reliable in zip(rows, arrays["reliable"], strict=True)))


def comparison_table(comparison: Comparison) -> Iterator[Sequence[Any]]:
    session = comparison.session
    yield ("method", "horizon_ms", *(f"mae_{column}" for column in session.columns), *FIGURES, "refusal", "simulated")
    for forecast in comparison.forecasts.order_by("horizon_ms", "pk"):
        by_axis = forecast.metrics.get("mae_mm") or [None] * len(session.columns)
        figures = [forecast.metrics.get(name) for name in FIGURES]
        yield (forecast.method, forecast.horizon_ms, *by_axis, *figures, forecast.refusal, session.simulated)
