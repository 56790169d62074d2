from collections.abc import Mapping
from importlib.metadata import version
from typing import Any

import numpy as np
from django.db import transaction
from django.db.models import Max
from django.urls import reverse
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import Role, User
from apps.core.errors import Conflict
from apps.core.locks import Lock
from apps.jobs.models import Job
from apps.jobs.services import enqueue
from apps.learning.models import ModelState, TrainedModel
from apps.uploads.arrays import read_arrays, store_arrays

TRAINERS = (Role.PHYSICIST,)


@transaction.atomic
def start_training(model: TrainedModel, job_kind: str) -> None:
    """Saves a new model as the next version of its name, and queues the job that trains it."""
    model.kind = str(model._meta.model_name)
    Lock.MODEL_VERSION.hold_in_transaction(model.team_id)
    earlier = TrainedModel.objects.filter(team=model.team_id, kind=model.kind, name=model.name)
    model.version = earlier.aggregate(last=Max("version", default=0))["last"] + 1
    model.save()
    page = reverse(model.kind, args=[model.pk])
    model.job = enqueue(model.created_by, model.team_id, job_kind, title=f"Train {model}", page=page, model_id=model.pk)
    model.save(update_fields=["job"])
    if model.upload:
        model.upload.job = model.job
        model.upload.save(update_fields=["job"])
    audit.record(model.created_by, "created", model, model.team_id)


@transaction.atomic
def complete(model: TrainedModel, arrays: Mapping[str, np.ndarray], metrics: dict[str, Any]) -> None:
    model.weights = store_arrays(arrays)
    model.metrics, model.software_version = metrics, version("radweb")
    model.save(update_fields=["weights", "metrics", "settings", "software_version"])


def arrays_of(model: TrainedModel) -> dict[str, np.ndarray]:
    if model.weights is None:
        raise Conflict(f"{model} has not been trained.")
    return read_arrays(model.weights)


@transaction.atomic
def approve(user: User, model: TrainedModel) -> Job | None:
    model = _lock_for(user, model)
    if model.state == ModelState.APPROVED:
        return None
    if not model.is_trained:
        raise Conflict(f"{model} cannot be approved until its training has succeeded.")
    model.approved_by, model.approved_at = user, timezone.now()
    return _change_state(user, model, ModelState.APPROVED)


@transaction.atomic
def retire(user: User, model: TrainedModel) -> Job | None:
    model = _lock_for(user, model)
    return None if model.state == ModelState.RETIRED else _change_state(user, model, ModelState.RETIRED)


def _lock_for(user: User, model: TrainedModel) -> TrainedModel:
    user.require(TRAINERS, model.team_id)
    return TrainedModel.objects.select_for_update(no_key=True).get(pk=model.pk)


def _change_state(user: User, model: TrainedModel, state: ModelState) -> Job | None:
    model.state = state
    model.save()
    audit.record(user, state.value, model, model.team_id)
    return model.specific.state_changed(user)
