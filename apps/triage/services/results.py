"""Computes casualties' results from their stored scans, and keeps each earlier one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from datetime import datetime, timedelta
from typing import Any, NamedTuple

import numpy as np

from apps.core.bulk import fetch_binary
from apps.core.locks import Lock
from apps.triage.models import Calibration, Casualty, Incident, Result, Scan
from apps.triage.models.casualties import CHANGING_FIELDS
from apps.triage.science.decision import assess
from apps.triage.science.dosimeter import MouthConditions
from apps.triage.science.pooling import MIN_SCANS
from apps.triage.science.vocabulary import Label
from apps.triage.services.measuring import dosimeter_of

PAUSE_BETWEEN_VISITS = timedelta(minutes=15)
MOST_REASONS_FOR_NO_DOSE = 3


class Measured(NamedTuple):
    casualty_id: int
    upload_id: int
    measured_at: datetime
    digest: bytes
    calibration_id: int | None
    label: str
    reason: str
    features: bytes | None


def lock(incident_id: int, **which: Any) -> list[Casualty]:
    """Reads casualties to change them. One transaction at a time writes to an incident, so none can deadlock."""
    Lock.INCIDENT.hold_in_transaction(incident_id)
    casualties = list(Casualty.objects.filter(incident=incident_id, **which))
    for casualty in casualties:
        casualty.as_read = casualty.snapshot()
    return casualties


def stored_scans(casualties: Iterable[Casualty]) -> dict[int, list[Measured]]:
    scans: dict[int, list[Measured]] = {casualty.pk: [] for casualty in casualties}
    query = f"SELECT {', '.join(Measured._fields)} FROM {Scan._meta.db_table} WHERE casualty_id = ANY(%s)"
    for row in fetch_binary(query, [list(scans)]):
        scans[row[0]].append(Measured(*row))
    return scans


def reassess(casualties: Sequence[Casualty], cause: str, scans: Mapping[int, list[Measured]] | None = None) -> int:
    """Brings locked casualties up to date, saves those that changed, and returns how many have a new result."""
    scans = stored_scans(casualties) if scans is None else scans
    used = {scan.calibration_id for casualty in casualties for scan in scans[casualty.pk]}
    calibrations = Calibration.objects.defer("metrics").in_bulk(used - {None})
    incidents = Incident.objects.filter(pk__in={casualty.incident_id for casualty in casualties})
    thresholds = dict(incidents.values_list("pk", "threshold_gy"))

    results = []
    for casualty in casualties:
        finding = _finding(casualty, scans[casualty.pk], calibrations, thresholds[casualty.incident_id])
        if any(getattr(casualty, name) != value for name, value in finding.items()):
            vars(casualty).update(finding)
            results.append(
                Result(casualty=casualty, cause=cause, tooth_volume_mm3=casualty.tooth_volume_mm3, **finding)
            )
    Result.objects.bulk_create(results)
    # An upsert, because bulk_update builds a CASE for each row and field, and takes many times as long.
    Casualty.objects.bulk_create(
        [casualty for casualty in casualties if casualty.snapshot() != casualty.as_read],
        update_conflicts=True,
        unique_fields=["id"],
        update_fields=[*CHANGING_FIELDS, "updated_at"],
    )
    return len(results)


def _finding(
    casualty: Casualty, scans: list[Measured], calibrations: Mapping[int, Calibration], threshold_gy: float
) -> dict[str, Any]:
    estimates, used = [], set()
    for calibration_id, visit in _visits(scans):
        calibration = calibrations[calibration_id]
        conditions = MouthConditions(calibration.in_mouth_uncertainty_gy, calibration.background_dose_gy)
        estimates.append(dosimeter_of(calibration).estimate(_features(visit), casualty.tooth_volume_mm3, conditions))
        used.add(calibration_id)
    doubts = [
        doubt
        for pk in sorted({scan.calibration_id for scan in scans if scan.calibration_id})
        for doubt in dosimeter_of(calibrations[pk]).doubts(_features([s for s in scans if s.calibration_id == pk]))
    ]
    cautions = list(casualty.cautions.values())
    undosed = sorted({scan.reason for scan in scans if not scan.label})[:MOST_REASONS_FOR_NO_DOSE]
    some_undosed = [f"some scans got no dose, as {reason}" for reason in undosed]
    found = assess(estimates, threshold_gy, [*cautions, *doubts, *(some_undosed if _awaits_dose(scans) else [])])
    if any(scan.label for scan in scans):
        reasons = list(dict.fromkeys([*found.reasons, *some_undosed]))
    else:
        reasons = [*cautions, *undosed] or ["no scans yet"]
    return {
        "decision": found.decision.value,
        "reasons": reasons,
        "dose_gy": _rounded(found.dose_gy),
        "dose_low_gy": _rounded(found.low_gy),
        "dose_high_gy": _rounded(found.high_gy),
        "threshold_gy": threshold_gy,
        "scans_valid": found.scans_valid,
        "scans_total": len(scans),
        "calibrations": sorted(used),
    }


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
