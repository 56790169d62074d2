"""What a physicist does with instruments and calibrations."""

from collections.abc import Sequence
from typing import Any

from django.db import transaction

from apps.accounts import audit
from apps.accounts.models import Team, User
from apps.accounts.scoping import owning_team
from apps.core.errors import InputError
from apps.jobs.models import Job
from apps.learning import services as learning
from apps.learning.models import ModelState
from apps.learning.services import TRAINERS
from apps.triage.models import Calibration, Instrument
from apps.uploads import services as uploads
from apps.uploads.models import Upload


@transaction.atomic
def create_instrument(user: User, team: Team | None = None, **fields: Any) -> Instrument:
    instrument = Instrument.objects.create(team=owning_team(user, team, TRAINERS), **fields)
    audit.record(user, "created", instrument, instrument.team_id)
    return instrument


@transaction.atomic
def change_instrument(user: User, instrument: Instrument, **changes: Any) -> Instrument:
    """A new reference dose or limit judges later checks; earlier ones keep their verdict."""
    user.require(TRAINERS, instrument.team_id)
    vars(instrument).update(changes)
    instrument.save(update_fields=list(changes))
    audit.record(user, "changed", instrument, instrument.team_id, **changes)
    return instrument


@transaction.atomic
def start_calibration(
    user: User,
    instrument: Instrument,
    files: Sequence[Any],
    paths: Sequence[str] = (),
    *,
    simulated: bool = False,
    field_unit: str = "",
    frequency_ghz: float | None = None,
    **fields: Any,
) -> Calibration:
    user.require(TRAINERS, instrument.team_id)
    provenance = {"team_id": instrument.team_id, "created_by": user, "simulated": simulated or instrument.simulated}
    upload = Upload(**provenance)
    uploads.store(upload, files, paths)
    settings = {"field_unit": field_unit, "frequency_ghz": frequency_ghz}
    calibration = Calibration(
        instrument=instrument, name=instrument.name, upload=upload, settings=settings, **provenance, **fields
    )
    learning.start_training(calibration, "triage.calibrate")
    return calibration


@transaction.atomic
def change_calibration(user: User, calibration: Calibration, **changes: Any) -> Job | None:
    """Sets the period or the in-mouth corrections; returns the job that updates results, if any depend on them."""
    user.require(TRAINERS, calibration.team_id)
    calibration = Calibration.objects.select_for_update(no_key=True).get(pk=calibration.pk)
    changes = {name: value for name, value in changes.items() if getattr(calibration, name) != value}
    if not changes:
        return None
    vars(calibration).update(changes)
    if calibration.valid_from and calibration.valid_until and calibration.valid_until <= calibration.valid_from:
        raise InputError("The period must end after it begins.", needs=["valid_until"])
    calibration.save(update_fields=list(changes))
    audit.record(user, "changed", calibration, calibration.team_id, **{name: str(changes[name]) for name in changes})
    return calibration.state_changed(user) if calibration.state == ModelState.APPROVED else None
