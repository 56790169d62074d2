"""Whose an image is, and how a patient is written in DICOM."""

import unicodedata
from contextlib import suppress
from datetime import date, datetime
from typing import Any

from django.core.exceptions import ValidationError

from apps.core.errors import InputError
from apps.imaging.models import ImageUpload
from apps.patients.models import SEX_BY_LETTER, Patient, Sex
from apps.patients.services import create_patient


class IdentityConflict(InputError):
    """The key matches a registered patient, but the name or the birth date does not."""


def patient_of(upload: ImageUpload, header: dict[str, Any]) -> Patient:
    """The chosen patient, unless the images contradict that; else the one with their key, registered if new."""
    identifier, issuer = header.get("patient_id") or "", header.get("issuer") or ""
    if chosen := upload.patient:
        other_issuer = issuer and chosen.issuer and issuer != chosen.issuer
        if identifier and (identifier != chosen.identifier or other_issuer):
            theirs = f"{identifier} of {issuer}" if other_issuer else identifier
            raise InputError(f"Its patient ID is {theirs}, but the chosen patient's is {chosen.identifier}.")
        return _unless_contradicted(chosen, header, upload, by_name=False)
    if not identifier:
        raise InputError("It has no patient ID. Choose the patient, and send it again.")
    namesakes = Patient.objects.filter(team=upload.team_id, identifier=identifier)
    if known := namesakes.filter(issuer=issuer).first():
        return _unless_contradicted(known, header, upload, by_name=True)
    if not issuer and namesakes.exists():
        raise InputError(f"It names no issuer, and {identifier} is registered under one. Choose the patient.")
    family_name, given_name = _names(header)
    try:
        return create_patient(
            upload.created_by,
            upload.team,
            identifier=identifier,
            issuer=issuer,
            family_name=family_name or identifier,
            given_name=given_name,
            birth_date=_birth_date(header),
            sex=SEX_BY_LETTER.get(header.get("sex") or "", Sex.UNKNOWN),
            simulated=upload.simulated,
        )
    except ValidationError as error:
        raise InputError(f"Its patient cannot be registered: {' '.join(error.messages)}") from error


def _unless_contradicted(patient: Patient, header: dict[str, Any], upload: ImageUpload, *, by_name: bool) -> Patient:
    born, names = _birth_date(header), _names(header)
    other_birth = born and patient.birth_date and born != patient.birth_date
    registered = (patient.family_name, patient.given_name)
    other_name = any(
        one and other and _letters(one) != _letters(other) for one, other in zip(names, registered, strict=True)
    )
    if (other_birth or (by_name and other_name)) and not upload.confirmed:
        raise IdentityConflict(
            f"The images are of {', '.join(names)}, born {born or 'on an unknown date'}, "
            f"but their ID is that of {patient}, born {patient.birth_date or 'on an unknown date'}."
        )
    return patient


def _letters(name: str) -> str:
    return "".join(filter(str.isalnum, unicodedata.normalize("NFKD", name))).casefold()


def _names(header: dict[str, Any]) -> tuple[str, str]:
    spelling = next(filter(None, (header.get("patient_name") or "").split("=")), "")
    family, given = f"{spelling}^".split("^")[:2]
    return family.strip(), given.strip()


def _birth_date(header: dict[str, Any]) -> date | None:
    with suppress(ValueError):
        return datetime.strptime(header.get("birth_date") or "", "%Y%m%d").date()
    return None


def with_identity(header: dict[str, Any], patient: Patient) -> dict[str, Any]:
    """A planning system joins series by their own spelling of the patient, so the MR's stands wherever it has one."""
    if header.get("patient_id"):
        return header
    return header | {
        "patient_id": patient.identifier,
        "issuer": patient.issuer,
        "patient_name": f"{patient.family_name}^{patient.given_name}",
        "birth_date": f"{patient.birth_date:%Y%m%d}" if patient.birth_date else "",
        "sex": next((code for code, sex in SEX_BY_LETTER.items() if sex == patient.sex), ""),
    }
