"""The rows of an incident's downloads."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

from apps.accounts.models import User
from apps.core.exports import NOTICE, SOFTWARE
from apps.triage.models import Calibration, Casualty, Incident, Review, Scan
from apps.triage.science.vocabulary import severity_band

CASUALTIES_PER_QUERY = 5000
SCANS_PER_QUERY = 20_000
CASUALTY_COLUMNS = (
    *("casualty", "decision", "reasons", "dose_gy", "dose_low_gy", "dose_high_gy", "scans_valid", "scans_total"),
    *("name", "review", "reviewer", "computed_decision", "severity", "threshold_gy", "tooth_volume_mm3"),
    *("patient_issuer", "patient_identifier", "calibration", "method", "updated_at"),
)
_READ = (
    *("tag", "decision", "reasons", "dose_gy", "dose_low_gy", "dose_high_gy", "scans_valid", "scans_total"),
    *("name", "review", "signed_by__username", "computed_decision", "threshold_gy", "tooth_volume_mm3"),
    *("patient__team", "patient__issuer", "patient__identifier", "calibrations", "updated_at"),
)


def _flag(value: bool) -> str:
    return "true" if value else "false"


def reviewer_of(casualty: Casualty) -> str:
    """Nobody vouches for a result that has changed since they signed it."""
    return str(casualty.signed_by) if casualty.review == Review.SIGNED else ""


def casualty_cells(user: User, incident: Incident) -> Iterator[Sequence[Any]]:
    """A row of `CASUALTY_COLUMNS` for each casualty, worst first."""

    @cache
    def provenance(*ids: int) -> tuple[str, str]:
        used = Calibration.objects.filter(pk__in=ids).defer("metrics", "proposed_labels").order_by("pk")
        return "; ".join(map(str, used)), "; ".join(sorted({calibration.method for calibration in used}))

    teams = user.team_ids()
    for row in incident.casualties.worst_first().values_list(*_READ, named=True).iterator(CASUALTIES_PER_QUERY):
        yield (
            *(row.tag, row.decision, "; ".join(row.reasons), row.dose_gy, row.dose_low_gy, row.dose_high_gy),
            *(row.scans_valid, row.scans_total, row.name, row.review),
            row.signed_by__username if row.review == Review.SIGNED else "",
            row.computed_decision,
            "" if row.dose_gy is None else severity_band(row.dose_gy),
            *(row.threshold_gy, row.tooth_volume_mm3),
            *((row.patient__issuer, row.patient__identifier) if row.patient__team in teams else ("", "")),
            *provenance(*row.calibrations),
            row.updated_at.isoformat(timespec="seconds"),
        )


def casualty_rows(user: User, incident: Incident) -> Iterator[Sequence[Any]]:
    yield (*CASUALTY_COLUMNS, "simulated", "software", "notice")
    for index, cells in enumerate(casualty_cells(user, incident)):
        yield (*cells, _flag(incident.simulated), SOFTWARE, "" if index else NOTICE)


def scan_rows(incident: Incident) -> Iterator[Sequence[Any]]:
    yield ("file", "trace", "casualty", "label", "reason", "upload", "calibration", "id", "simulated")
    columns = ("file", "trace", "casualty__tag", "label", "reason", "upload", "calibration", "pk")
    scans = Scan.objects.filter(casualty__incident=incident).order_by("pk").values_list(*columns)
    for row in scans.iterator(SCANS_PER_QUERY):
        yield (*row, _flag(incident.simulated))
