"""Checks an instrument against its reference tooth."""

from collections.abc import Sequence
from dataclasses import asdict
from datetime import datetime
from typing import Any, cast

import numpy as np
from django.db import transaction
from django.utils import timezone

from apps.accounts import audit
from apps.accounts.models import User
from apps.core.errors import Conflict, InputError
from apps.core.progress import Progress
from apps.jobs.models import Job
from apps.jobs.services import enqueue
from apps.learning.services import TRAINERS
from apps.triage.models import Calibration, Instrument, ReferenceCheck
from apps.triage.science.drift import LEAST_REFERENCE_GY, compare, judge
from apps.triage.science.spectrum import Spectrum
from apps.triage.science.visit import MouthConditions, Readings
from apps.triage.science.vocabulary import Label
from apps.triage.services import updating
from apps.triage.services.delivery import unpack
from apps.triage.services.incidents import UPLOADERS
from apps.triage.services.measuring import Schedule, dosimeter_of
from apps.triage.services.teeth import read_tooth, recording_rejections
from apps.uploads import services as uploads
from apps.uploads.models import Upload

REFERENCE = "reference"


@transaction.atomic
def start_check(
    user: User,
    instrument: Instrument,
    files: Sequence[Any],
    paths: Sequence[str] = (),
    *,
    simulated: bool = False,
    field_unit: str = "",
    frequency_ghz: float | None = None,
) -> ReferenceCheck:
    user.require(UPLOADERS, instrument.team_id)
    if simulated and not instrument.simulated:
        raise InputError("Simulated scans cannot vouch for a real instrument.", needs=["simulated"])
    upload = Upload(team_id=instrument.team_id, created_by=user, simulated=instrument.simulated)
    uploads.store(upload, files, paths)
    check = ReferenceCheck.objects.create(instrument=instrument, upload=upload, limit=instrument.drift_limit)
    upload.job = enqueue(
        user,
        instrument.team_id,
        "triage.check_reference",
        title=f"Check {instrument} against its reference tooth",
        page=instrument.get_absolute_url(),
        check_id=check.pk,
        settings={"field_unit": field_unit, "frequency_ghz": frequency_ghz},
    )
    upload.save(update_fields=["job"])
    return check


def run_check(check: ReferenceCheck, settings: dict[str, Any], progress: Progress) -> str:
    if check.in_control is None:
        _measure(check, _spectra(check.upload, settings))
    verdict = "In control" if check.in_control else "Out of control"
    changes = updating.apply_drift(check.instrument_id, progress)
    return f"{verdict}: {check.dose_gy:.2f} Gy, a drift of {check.drift:+.1%}. {changes}"


@transaction.atomic
def withdraw_check(user: User, check: ReferenceCheck, reason: str) -> Job:
    """Returns the job that decides again whoever the check had put in doubt, or out of it."""
    user.require(TRAINERS, check.instrument.team_id)
    instrument = Instrument.objects.select_for_update(no_key=True).get(pk=check.instrument_id)
    withdrawal = {"withdrawn_at": timezone.now(), "withdrawn_by": user, "withdrawn_reason": reason}
    if not instrument.checks.standing().filter(pk=check.pk).update(**withdrawal):
        raise Conflict("This check has no verdict, or has been withdrawn already.")
    check.refresh_from_db()
    if check.dose_gy == check.expected_gy:
        _replace_reference(instrument, check.dose_gy)
    audit.record(user, "withdrew", check, instrument.team_id, instrument=instrument.pk, in_control=check.in_control)
    title, page = f"Update the results of {instrument}", instrument.get_absolute_url()
    return enqueue(user, instrument.team_id, "triage.redrift", title=title, page=page, instrument_id=instrument.pk)


def _replace_reference(instrument: Instrument, withdrawn_gy: float | None) -> None:
    """The withdrawn check had set what the tooth should read. The next one does, as if it had been the first."""
    misjudged = instrument.checks.standing().filter(expected_gy=withdrawn_gy).order_by("pk")
    reference_gy = misjudged.filter(dose_gy__gte=LEAST_REFERENCE_GY).values_list("dose_gy", flat=True).first()
    if reference_gy:
        for check in misjudged:
            vars(check).update(asdict(compare(cast(float, check.dose_gy), reference_gy, check.limit)))
            check.save()
    Instrument.objects.filter(pk=instrument.pk, reference_dose_gy=withdrawn_gy).update(reference_dose_gy=reference_gy)


def _spectra(upload: Upload, settings: dict[str, Any]) -> list[Spectrum]:
    delivery = unpack(upload, REFERENCE)
    with recording_rejections(upload, delivery):
        read, ambiguity = read_tooth(delivery, delivery.recordings.get(REFERENCE, []), settings)
    distinct = {spectrum.intensity.tobytes(): spectrum for _, spectra in read for spectrum in spectra}
    if not distinct:
        raise ambiguity or delivery.refusal("No scan could be read.")
    return list(distinct.values())


@transaction.atomic
def _measure(check: ReferenceCheck, spectra: list[Spectrum]) -> None:
    instrument = Instrument.objects.select_for_update(no_key=True).get(pk=check.instrument_id)
    moments = [
        timezone.make_aware(each.measured_at) if each.measured_at else check.upload.created_at for each in spectra
    ]
    check.calibration, readings = _readings(Schedule(instrument.pk, instrument.simulated), spectra, moments)
    verdict = judge(readings, instrument.reference_dose_gy, check.limit)
    # Old files without a clock would otherwise vouch for the instrument as it is now.
    if instrument.checks.filter(dose_gy__range=(verdict.dose_gy - 1e-9, verdict.dose_gy + 1e-9)).exists():
        raise InputError("These scans have already served for a check. Measure the reference tooth again.")
    check.measured_at = sorted(moments)[len(moments) // 2]
    vars(check).update(asdict(verdict))
    check.save()
    instrument.reference_dose_gy = verdict.expected_gy
    instrument.save(update_fields=["reference_dose_gy"])


def _readings(schedule: Schedule, spectra: list[Spectrum], moments: list[datetime]) -> tuple[Calibration, Readings]:
    measurements = schedule.measure(spectra, moments)
    valid = [each for each in measurements if each.label == Label.VALID]
    if not valid:
        raise InputError(f"No scan of the reference tooth is valid: {measurements[0].reason}.")
    served = {each.calibration_id for each in valid}
    calibration, *others = [each for each in schedule.calibrations if each.pk in served]
    if others:
        raise InputError("These scans fall under two calibrations. Send one sitting at a time.")
    features = np.frombuffer(b"".join(cast(bytes, each.features) for each in valid), np.float32)
    return calibration, dosimeter_of(calibration).estimate(features, None, MouthConditions()).readings
