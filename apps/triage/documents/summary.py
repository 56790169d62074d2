"""What the reports say of an incident as a whole, and of how its doses were found."""

from collections import Counter
from dataclasses import dataclass
from datetime import datetime

from django.db.models import Count
from django.utils import timezone
from django.utils.formats import date_format

from apps.core.exports import SOFTWARE
from apps.triage.models import DECISIONS, Calibration, Incident, Review
from apps.triage.services.census import Census, census_of

Facts = list[tuple[str, str]]
SCOPE = "Doses are to tooth enamel, which can under-read partial-body and neutron exposure."


@dataclass(frozen=True)
class Summary:
    facts: Facts
    census: Census
    calibrations: list[Calibration]


def summarise(incident: Incident) -> Summary:
    census = census_of(incident.pk)
    signed = incident.casualties.filter(review=Review.SIGNED).values_list("signed_by__username")
    signers = Counter(dict(signed.annotate(Count("pk"))))
    used = incident.casualties.values_list("calibrations", flat=True).distinct()
    facts = [
        ("Threshold", f"{incident.threshold_gy:g} Gy"),
        ("People", f"{census.people:,}"),
        *((name, f"{census.by_decision[decision]:,}") for decision, name in DECISIONS),
        ("Review", f"{signers.total():,} signed off; {census.returned:,} changed since; {census.recalled:,} to recall"),
        ("Reviewers", ", ".join(f"{name} ({count:,})" for name, count in signers.most_common()) or "None yet"),
    ]
    return Summary(facts, census, calibrations_of([pk for ids in used for pk in ids]))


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
