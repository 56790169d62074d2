"""Checks an instrument against its reference tooth."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any, cast

import numpy as np
from django.db import transaction
from django.utils import timezone

from apps.accounts.models import User
from apps.core.errors import InputError
from apps.jobs.kinds import Progress
from apps.jobs.services import enqueue
from apps.triage.models import Calibration, Instrument, ReferenceCheck
from apps.triage.science.drift import judge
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
    check.dose_gy, check.expected_gy = verdict.dose_gy, verdict.expected_gy
    check.drift, check.in_control = verdict.drift, verdict.in_control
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
