"""Forecast models: pretrained on chosen sessions, or fine-tuned to a patient."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Q

from apps.accounts.models import User
from apps.core.errors import Conflict, InputError
from apps.core.progress import Progress, step_of
from apps.learning import services as learning
from apps.learning.models import ModelState
from apps.respiration.models import METHODS, ForecastModel, Session
from apps.respiration.science.trace import Trace
from apps.respiration.science.vocabulary import Method
from apps.respiration.services import traces

TRAINING_SHARE = 0.8
"""Of each session. The rest stays unseen, so that the session can still test the model."""
VALIDATION_HORIZON_S = 0.3
MOST_SESSIONS_VALIDATED = 10


@transaction.atomic
def start_training(
    user: User,
    sessions: Sequence[Session],
    *,
    method: str | None = None,
    base: ForecastModel | None = None,
    name: str = "",
    seed: int = 0,
) -> ForecastModel:
    team_id = sessions[0].team_id
    user.require(learning.TRAINERS, team_id)
    if any(session.team_id != team_id for session in sessions) or (base and base.team_id != team_id):
        raise InputError("A model's sessions and its base must belong to one team.", ["sessions"])
    for session in sessions:
        traces.require_samples(session)
    method = method or (base.method if base else METHODS[0][0])
    if base:
        require_usable(base, simulated=True)
        if base.method != method:
            raise InputError(f"{base} is a model of the method {base.method}.", ["method"])
    model = ForecastModel(
        team_id=team_id,
        created_by=user,
        name=name or dict(METHODS)[method],
        method=method,
        base=base,
        seed=seed,
        settings={"training_share": TRAINING_SHARE},
        simulated=all(session.simulated for session in sessions),
    )
    learning.start_training(model, "respiration.train")
    model.sessions.set(sessions)
    return model


def require_usable(model: ForecastModel, *, simulated: bool) -> None:
    if not model.is_trained:
        raise Conflict(f"{model} has not been trained.")
    if model.state == ModelState.RETIRED:
        raise Conflict(f"{model} has been retired.")
    if model.simulated and not simulated:
        raise Conflict(f"{model} has seen only simulated breathing. Fine-tune it on a real session first.")


def has_seen(model: ForecastModel | None, sessions: Sequence[Session]) -> bool:
    same = Q(pk__in=[session.pk for session in sessions]) | Q(digest__in={each.digest for each in sessions} - {""})
    while model:
        if model.sessions.filter(same).exists():
            return True
        model = model.base
    return False


def train(model: ForecastModel, progress: Progress) -> str:
    # Imported here so that the web process does not load torch.
    from apps.respiration.science.fitting import check_rate, fit

    if model.is_trained:
        return "Already trained."
    loaded = {session: traces.load(session) for session in model.sessions.order_by("pk")}
    for session, trace in loaded.items():
        try:
            check_rate(trace)
        except InputError as error:
            raise InputError(f"{session}: {error}") from error
    base = learning.arrays_of(model.base) if model.base else None

    def fitted(sessions: Sequence[Session], report: Progress) -> dict[str, np.ndarray]:
        early = [loaded[session][: int(TRAINING_SHARE * len(loaded[session]))] for session in sessions]
        return fit(Method(model.method), early, base, seed=model.seed, progress=report)

    judges = [session for session in loaded if session.simulated == model.simulated]
    left_out = [session for session in judges if session.patient_id == judges[-1].patient_id]
    others = [session for session in loaded if session.patient_id != judges[-1].patient_id]
    others = [session for session in others if session.digest not in {each.digest for each in left_out}]
    steps = 4 if others else 2

    arrays = fitted(list(loaded), step_of(progress, 0, steps, "Training"))
    report = step_of(progress, 1, steps, "Testing")
    metrics = {"later_part": _validate(model, arrays, {session: loaded[session] for session in judges}, report)}
    if others:
        with suppress(InputError):
            without = fitted(others, step_of(progress, 2, steps, "Training without one patient"))
            report = step_of(progress, 3, steps, "Testing on that patient")
            metrics["unseen_patient"] = _validate(
                model, without, {session: loaded[session] for session in left_out}, report
            )
    learning.complete(model, arrays, metrics)
    return "Trained. It can be tested on any session, and streams live once approved."


def _validate(
    model: ForecastModel, arrays: Mapping[str, np.ndarray], loaded: dict[Session, Trace], progress: Progress
) -> list[dict[str, Any]]:
    from apps.respiration.science.evaluation import evaluate

    rows = []
    for session, trace in list(loaded.items())[:MOST_SESSIONS_VALIDATED]:
        unseen = trace[int(TRAINING_SHARE * len(trace)) :]
        # A session that is too short to test on has still been learned from.
        with suppress(InputError):
            [evaluation] = evaluate(
                unseen, Method(model.method), [VALIDATION_HORIZON_S], 0, arrays, seed=0, progress=progress
            )
            rows.append({"session": session.pk, **evaluation.metrics})
    return rows
