"""Training pseudo-CT models, and validating them on new cohorts."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import Team, User
from apps.accounts.scoping import owning_team
from apps.core.errors import Conflict, InputError
from apps.core.progress import Progress, part_of
from apps.imaging.models import METHODS, PseudoCtModel, Series, Validation
from apps.imaging.science.vocabulary import Method
from apps.imaging.services import cohorts
from apps.jobs.services import enqueue
from apps.learning import services as learning
from apps.learning.models import ModelState
from apps.uploads import services as uploads
from apps.uploads.arrays import read_arrays, store_arrays
from apps.uploads.models import Upload

SHARE_FOR_READING = 0.02
ALREADY_SEEN = "The model was trained on some of these patients, so they cannot validate it."


@transaction.atomic
def start_training(
    user: User,
    *,
    method: str,
    series: Sequence[Series] = (),
    files: Sequence[Any] = (),
    paths: Sequence[str] = (),
    team: Team | None = None,
    simulated: bool = False,
    name: str = "",
    seed: int = 0,
    effort: float = 1,
) -> PseudoCtModel:
    team = owning_team(user, series[0].team if series else team, learning.TRAINERS)
    upload, simulated = _take_cohort(user, team, series, files, paths, simulated)
    model = PseudoCtModel(
        team=team,
        created_by=user,
        name=name or dict(METHODS)[method],
        method=method,
        seed=seed,
        settings={"effort": effort},
        upload=upload,
        simulated=simulated,
    )
    learning.start_training(model, "imaging.train")
    model.series.set(series)
    return model


def _take_cohort(
    user: User, team: Team, series: Sequence[Series], files: Sequence[Any], paths: Sequence[str], simulated: bool
) -> tuple[Upload | None, bool]:
    """Stores the archive, if any. With one simulated patient a cohort counts as simulated, as they may be the judge."""
    if not series and not files:
        raise InputError("Choose stored series, or upload an archive.", ["series", "files"])
    if any(each.team_id != team.pk for each in series):
        raise InputError("All series must belong to the model's team.", ["series"])
    cohorts.stored_pairs(series)
    upload = None
    if files:
        upload = Upload(team=team, created_by=user, simulated=simulated)
        uploads.store(upload, files, paths)
    return upload, simulated or any(each.simulated for each in series)


class Checkpoints:
    def __init__(self, model: PseudoCtModel) -> None:
        self.model = model

    def load(self) -> dict[str, np.ndarray] | None:
        return read_arrays(self.model.checkpoint) if self.model.checkpoint else None

    @transaction.atomic
    def save(self, arrays: Mapping[str, np.ndarray] | None) -> None:
        earlier, self.model.checkpoint = self.model.checkpoint, store_arrays(arrays) if arrays else None
        self.model.save(update_fields=["checkpoint"])
        if earlier and earlier != self.model.checkpoint:
            earlier.delete()


def train(model: PseudoCtModel, progress: Progress) -> str:
    # Imported here so that the web process does not load torch.
    from apps.imaging.science import pipeline

    if model.is_trained:
        return "Already trained."
    cohort = cohorts.gather(model.series.all(), model.upload, part_of(progress, 0, SHARE_FOR_READING))
    checkpoints = Checkpoints(model)
    trained = pipeline.train(
        Method(model.method),
        cohort,
        cohort.headers,
        seed=model.seed,
        progress=progress,
        checkpoints=checkpoints,
        on_left_out=cohort.leave_out,
        **model.settings,
    )
    with transaction.atomic():
        model.uses_t2, model.trained_on = trained.uses_t2, cohort.digests
        model.save(update_fields=["uses_t2", "trained_on"])
        learning.complete(model, trained.arrays, trained.report)
        checkpoints.save(None)
    return f"Trained on {cohort.tally()}. It awaits a physicist's approval."


@transaction.atomic
def start_validation(
    user: User,
    model: PseudoCtModel,
    *,
    series: Sequence[Series] = (),
    files: Sequence[Any] = (),
    paths: Sequence[str] = (),
    simulated: bool = False,
) -> Validation:
    user.require(learning.TRAINERS, model.team_id)
    if not model.is_trained:
        raise Conflict(f"{model} has not been trained.")
    upload, simulated = _take_cohort(user, model.team, series, files, paths, simulated)
    if model.series.filter(patient__in=[each.patient_id for each in series]).exists():
        raise InputError(ALREADY_SEEN, ["series"])
    validation = Validation.objects.create(model=model, upload=upload, simulated=simulated)
    validation.series.set(series)
    title, page = f"Validate {model}", model.get_absolute_url()
    validation.job = enqueue(
        user, model.team_id, "imaging.validate", title=title, page=page, validation_id=validation.pk
    )
    validation.save(update_fields=["job"])
    if upload:
        Upload.objects.filter(pk=upload.pk).update(job=validation.job)
    audit.record(user, "created", validation, model.team_id)
    return validation


def validate(validation: Validation, progress: Progress) -> str:
    from apps.imaging.science import pipeline

    model = validation.model
    cohort = cohorts.gather(validation.series.all(), validation.upload, part_of(progress, 0, 0))
    if set(cohort.digests) & set(model.trained_on):
        raise InputError(ALREADY_SEEN)
    arrays = learning.arrays_of(model)
    validation.metrics = pipeline.validate(Method(model.method), arrays, cohort, progress, cohort.leave_out)
    with transaction.atomic():
        validation.save(update_fields=["metrics"])
        if model.simulated and not validation.simulated:
            # Its approval was for simulated data, so a physicist must judge the real figures.
            PseudoCtModel.objects.filter(pk=model.pk, state=ModelState.APPROVED).update(state=ModelState.CANDIDATE)
            PseudoCtModel.objects.filter(pk=model.pk).update(simulated=False)
    return f"Validated on {cohort.tally()}."
