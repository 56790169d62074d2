"""A casualty's finding, from their stored scans and all else that is known of them."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from apps.triage.models import Calibration, Casualty, Circumstance
from apps.triage.science.decision import assess
from apps.triage.science.dosimeter import MouthConditions, VisitEstimate
from apps.triage.science.pooling import MIN_SCANS
from apps.triage.science.vocabulary import Decision, Label
from apps.triage.services.measuring import dosimeter_of

PAUSE_BETWEEN_VISITS = timedelta(minutes=15)
MOST_REASONS_FOR_NO_DOSE = 3
DRIFTED = "the instrument had drifted beyond its limit: measure again once a reference check passes"
EARLIER_RADIOTHERAPY = "earlier radiotherapy adds to the tooth's dose"
HIDES_A_DOSE = {
    Circumstance.PARTIAL_BODY: "partial-body exposure is suspected, which a tooth can under-read",
    Circumstance.NEUTRON: "neutron exposure is suspected, which a tooth under-reads",
    Circumstance.CROWN: "the tooth has a crown, which records no dose",
    Circumstance.FILLING: "the tooth has a filling, which can disturb the signal",
    Circumstance.MILK_TOOTH: "it is a milk tooth, which the calibration does not cover",
}


class Measured(NamedTuple):
    casualty_id: int
    upload_id: int
    measured_at: datetime
    digest: bytes
    calibration_id: int | None
    label: str
    reason: str
    features: bytes | None


@dataclass(frozen=True)
class Setting:
    calibrations: Mapping[int, Calibration]
    drifts: Mapping[int, list[tuple[datetime, datetime]]]
    """By instrument, the periods in which it may have been out of control."""


def finding_of(casualty: Casualty, scans: list[Measured], setting: Setting, threshold_gy: float) -> dict[str, Any]:
    """The computed fields of a `Finding`, before any override."""
    visits = list(_visits(scans))
    personal = [*casualty.cautions.values(), *_clinical_doubts(casualty)]
    undosed = sorted({scan.reason for scan in scans if not scan.label})[:MOST_REASONS_FOR_NO_DOSE]
    some_undosed = [f"some scans got no dose, as {reason}" for reason in undosed]
    doubts = [*personal, *_rejected_scan_doubts(scans, setting), *(some_undosed if _awaits_dose(scans) else [])]
    if _has_drifted(casualty, visits, setting, threshold_gy):
        doubts.insert(0, DRIFTED)
    found = assess(_estimates(casualty, visits, setting), threshold_gy, doubts)
    if any(scan.label for scan in scans):
        reasons = list(dict.fromkeys([*found.reasons, *personal, *some_undosed]))
    else:
        reasons = [*personal, *(undosed or ([] if casualty.cautions else ["no scans yet"]))]
    if Circumstance.EARLIER_RADIOTHERAPY in casualty.circumstances:
        reasons.append(EARLIER_RADIOTHERAPY)
    return {
        "computed_decision": found.decision.value,
        "reasons": reasons,
        "dose_gy": _rounded(found.dose_gy),
        "dose_low_gy": _rounded(found.low_gy),
        "dose_high_gy": _rounded(found.high_gy),
        "threshold_gy": threshold_gy,
        "scans_valid": found.scans_valid,
        "scans_total": len(scans),
        "calibrations": sorted({calibration_id for calibration_id, _ in visits}),
    }


def _estimates(casualty: Casualty, visits: list[tuple[int, list[Measured]]], setting: Setting) -> list[VisitEstimate]:
    estimates = []
    for calibration_id, visit in visits:
        calibration = setting.calibrations[calibration_id]
        conditions = MouthConditions(calibration.in_mouth_uncertainty_gy, calibration.background_dose_gy)
        estimates.append(dosimeter_of(calibration).estimate(_features(visit), casualty.tooth_volume_mm3, conditions))
    return estimates


def _clinical_doubts(casualty: Casualty) -> list[str]:
    doubts = [doubt for circumstance, doubt in HIDES_A_DOSE.items() if circumstance in casualty.circumstances]
    if casualty.minutes_to_vomiting is not None:
        doubts.insert(0, f"vomited {casualty.minutes_to_vomiting} minutes after exposure: symptoms outrank the tooth")
    return doubts


def _rejected_scan_doubts(scans: list[Measured], setting: Setting) -> Iterator[str]:
    for pk in sorted({scan.calibration_id for scan in scans if scan.calibration_id}):
        own = [scan for scan in scans if scan.calibration_id == pk]
        yield from dosimeter_of(setting.calibrations[pk]).doubts(_features(own))


def _has_drifted(
    casualty: Casualty, visits: list[tuple[int, list[Measured]]], setting: Setting, threshold_gy: float
) -> bool:
    """Whether some scans were taken during a drift, and the others would not clear the person by themselves."""
    if not setting.drifts:
        return False
    suspect: list[Any] = []
    sound: list[Any] = []
    for calibration_id, visit in visits:
        periods = setting.drifts.get(setting.calibrations[calibration_id].instrument_id, ())
        for scan in visit:
            (suspect if any(start <= scan.measured_at <= end for start, end in periods) else sound).append(scan)
    if not suspect:
        return False
    return assess(_estimates(casualty, list(_visits(sound)), setting), threshold_gy).decision != Decision.BELOW


def _awaits_dose(scans: list[Measured]) -> bool:
    """Whether enough scans to overturn the result have no dose, with no valid scan taken since."""
    undosed = [(scan.measured_at, scan.upload_id) for scan in scans if not scan.label]
    if len(undosed) < MIN_SCANS:
        return False
    latest = max(undosed)
    return all((scan.measured_at, scan.upload_id) <= latest for scan in scans if scan.label == Label.VALID)


def _features(scans: list[Measured]) -> np.ndarray:
    return np.frombuffer(b"".join([scan.features or b"" for scan in scans]), np.float32).reshape(len(scans), -1)


def _rounded(dose_gy: float | None) -> float | None:
    return None if dose_gy is None else round(float(dose_gy), 4)


def _visits(scans: list[Measured]) -> Iterator[tuple[int, list[Measured]]]:
    """Valid scans by calibration, upload and sitting, in an order that does not depend on how they arrived."""
    groups: dict[tuple[int, int], list[Measured]] = defaultdict(list)
    for scan in scans:
        if scan.label == Label.VALID and scan.calibration_id:
            groups[scan.calibration_id, scan.upload_id].append(scan)
    for (calibration_id, _), group in sorted(groups.items()):
        first, *rest = sorted(group)
        visit = [first]
        for scan in rest:
            if scan.measured_at - visit[-1].measured_at > PAUSE_BETWEEN_VISITS:
                yield calibration_id, visit
                visit = []
            visit.append(scan)
        yield calibration_id, visit
