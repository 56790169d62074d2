"""What the reports say of an incident as a whole, and of how its doses were found."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count, F
from django.db.models.functions import Floor, Least
from django.utils import timezone
from django.utils.formats import date_format

from apps.core.exports import SOFTWARE
from apps.triage.models import DECISIONS, Calibration, Incident, Review
from apps.triage.views.plots import BIN_GY, LAST_BIN

Facts = list[tuple[str, str]]
SCOPE = "Doses are to tooth enamel, which can under-read partial-body and neutron exposure."


@dataclass(frozen=True)
class Summary:
    facts: Facts
    totals: Counter[str]
    by_dose: Counter[tuple[str, int]]
    calibrations: list[Calibration]


def summarise(incident: Incident) -> Summary:
    totals, by_dose, signers = Counter[str](), Counter[tuple[str, int]](), Counter[str]()
    returned, calibration_ids = 0, set()
    dose_bin = Least(Floor(F("dose_gy") / BIN_GY), float(LAST_BIN))
    groups = incident.casualties.values_list("decision", dose_bin, "review", "signed_by__username", "calibrations")
    for decision, index, review, signer, calibrations, count in groups.annotate(Count("pk")).order_by():
        totals[decision] += count
        if calibrations:
            by_dose[decision, int(index)] += count
        if review == Review.SIGNED:
            signers[signer] += count
        returned += count * (review == Review.RETURNED)
        calibration_ids.update(calibrations)
    facts = [
        ("Threshold", f"{incident.threshold_gy:g} Gy"),
        ("People", f"{totals.total():,}"),
        *((name, f"{totals[decision]:,}") for decision, name in DECISIONS),
        ("Review", f"{signers.total():,} signed off; {returned:,} changed since sign-off"),
        ("Reviewers", ", ".join(f"{name} ({count:,})" for name, count in signers.most_common()) or "None yet"),
    ]
    return Summary(facts, totals, by_dose, calibrations_of(list(calibration_ids)))


def calibrations_of(ids: list[int]) -> list[Calibration]:
    return list(Calibration.objects.filter(pk__in=ids).select_related("instrument", "approved_by").order_by("pk"))


def calibration_facts(calibration: Calibration) -> Facts:
    figures = calibration.metrics["methods"][calibration.method]
    mouth_gy = calibration.in_mouth_uncertainty_gy
    return [
        ("Calibration", f"{calibration}, approved by {calibration.approved_by}, {moment(calibration.approved_at)}"),
        ("Method", calibration.method_name),
        (
            "Accuracy",
            f"Standard error {figures['standard_error_gy']:.2f} Gy (peak-to-peak baseline "
            f"{calibration.metrics['baseline']['standard_error_gy']:.2f} Gy) and detection limit "
            f"{figures['detection_limit_gy']:.2f} Gy, on {len(figures['teeth'])} held-out "
            f"{'simulated' if calibration.simulated else 'real'} teeth; "
            + ("calibrated on extracted teeth only" if mouth_gy is None else f"in-mouth uncertainty {mouth_gy:g} Gy"),
        ),
    ]


def moment(when: datetime | None) -> str:
    return date_format(timezone.localtime(when), "Y-m-d H:i T") if when else ""


def imprint() -> str:
    return f"Made by {SOFTWARE}, {moment(timezone.now())}"
