from typing import Any

from django.db import IntegrityError, transaction

from apps.accounts import audit
from apps.accounts.models import Role, Team, User
from apps.accounts.scoping import owning_team
from apps.core.errors import Conflict, InputError
from apps.patients.models import Patient

REGISTRARS = (Role.OPERATOR, Role.PHYSICIST, Role.ADMINISTRATOR)
# Results were made, shared and marked on the strength of these.
FIXED_FIELDS = ("team", "simulated")


@transaction.atomic
def create_patient(user: User, team: Team | None = None, **fields: Any) -> Patient:
    patient = Patient(team=owning_team(user, team, REGISTRARS), **fields)
    _save(patient)
    audit.record(user, "patient.created", patient, patient.team_id)
    return patient


@transaction.atomic
def update_patient(user: User, patient: Patient, /, **fields: Any) -> Patient:
    user.require(REGISTRARS, patient.team_id)
    patient = Patient.objects.select_for_update(no_key=True).get(pk=patient.pk)
    changes = {name: value for name, value in fields.items() if getattr(patient, name) != value}
    if fixed := [name for name in FIXED_FIELDS if name in changes]:
        raise InputError(f"A patient's {' and '.join(fixed)} cannot be changed after registration.", needs=fixed)
    if changes:
        for name, value in changes.items():
            setattr(patient, name, value)
        _save(patient)
        audit.record(user, "patient.changed", patient, patient.team_id, fields=sorted(changes))
    return patient


def _save(patient: Patient) -> None:
    patient.full_clean(exclude=["team"], validate_constraints=False)
    try:
        with transaction.atomic():
            patient.save()
    except IntegrityError as error:
        existing = Patient.objects.get(team=patient.team_id, issuer=patient.issuer, identifier=patient.identifier)
        raise Conflict(f"This issuer and identifier are registered already, with id {existing.pk}.") from error
