"""The rows of an incident's downloads."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import Any

from apps.accounts.models import User
from apps.core.exports import NOTICE
from apps.triage.models import Calibration, Incident, Scan

SCANS_PER_QUERY = 20_000


def _flag(value: bool) -> str:
    return "true" if value else "false"


def casualty_rows(user: User, incident: Incident) -> Iterator[Sequence[Any]]:
    yield (
        *("casualty", "decision", "reasons", "dose_gy", "dose_low_gy", "dose_high_gy", "scans_valid", "scans_total"),
        *(
            "computed_decision",
            "severity",
            "threshold_gy",
            "tooth_volume_mm3",
            "patient_issuer",
            "patient_identifier",
            "calibration",
        ),
        *("method", "updated_at", "simulated", "software", "notice"),
    )
    calibrations: dict[int, Calibration] = {}
    software, notice = f"radweb {version('radweb')}", NOTICE
    teams = user.team_ids()
    for casualty in incident.casualties.worst_first().select_related("patient").iterator(5000):
        if missing := set(casualty.calibrations) - calibrations.keys():
            calibrations |= Calibration.objects.defer("metrics").in_bulk(missing)
        used = [calibrations[pk] for pk in casualty.calibrations]
        patient = casualty.patient if casualty.patient and casualty.patient.team_id in teams else None
        yield (
            *(casualty.tag, casualty.decision, "; ".join(casualty.reasons)),
            *(casualty.dose_gy, casualty.dose_low_gy, casualty.dose_high_gy),
            *(casualty.scans_valid, casualty.scans_total, casualty.computed_decision, casualty.severity),
            *(casualty.threshold_gy, casualty.tooth_volume_mm3),
            *((patient.issuer, patient.identifier) if patient else ("", "")),
            "; ".join(map(str, used)),
            "; ".join(sorted({calibration.method for calibration in used})),
            *(casualty.updated_at.isoformat(timespec="seconds"), _flag(incident.simulated), software, notice),
        )
        notice = ""


def scan_rows(incident: Incident) -> Iterator[Sequence[Any]]:
    yield ("file", "trace", "casualty", "label", "reason", "upload", "calibration", "id", "simulated")
    columns = ("file", "trace", "casualty__tag", "label", "reason", "upload", "calibration", "pk")
    scans = Scan.objects.filter(casualty__incident=incident).order_by("pk").values_list(*columns)
    for row in scans.iterator(SCANS_PER_QUERY):
        yield (*row, _flag(incident.simulated))
