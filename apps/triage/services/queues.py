"""Who is to be measured next, what their operator should do, and how fast each station works."""

from datetime import timedelta
from typing import Any

from django.db.models import BooleanField, Count, ExpressionWrapper, F, Max, Q, QuerySet
from django.utils import timezone

from apps.triage.models import Casualty, Incident, Review, Scan
from apps.triage.models.casualties import URGENCY
from apps.triage.science.decision import READS_HIGH
from apps.triage.science.station import MOST_USEFUL_SCANS, Advice, advice
from apps.triage.science.vocabulary import Decision

RATE_PERIOD = timedelta(hours=1)
NEVER_MEASURED = Q(scans_total=0, cautions={})


def waiting(incident: Incident) -> QuerySet[Casualty]:
    """Earliest vomiting first, then anyone with symptoms, then by arrival."""
    untried = incident.casualties.filter(NEVER_MEASURED, urgency=URGENCY[Decision.NOT_MEASURED])
    return untried.order_by(F("minutes_to_vomiting").asc(nulls_last=True), _holds(symptoms="").asc(), "pk")


def to_measure_again(incident: Incident) -> QuerySet[Casualty]:
    """Those whom neither their scans nor a clinician have settled. A few scans that read high come first."""
    unsettled = incident.casualties.filter(
        urgency__in=[URGENCY[Decision.BORDERLINE], URGENCY[Decision.NOT_MEASURED]],
        scans_valid__lt=MOST_USEFUL_SCANS,
        override="",
    )
    return unsettled.exclude(NEVER_MEASURED | Q(review=Review.SIGNED)).order_by(
        _holds(reasons__contains=[READS_HIGH]).desc(), "urgency", F("dose_gy").desc(nulls_last=True), "pk"
    )


def advice_for(casualty: Casualty) -> Advice:
    return advice(
        casualty.computed_decision,
        casualty.reasons,
        casualty.scans_valid,
        casualty.scans_total,
        casualty.dose_gy,
        casualty.dose_high_gy,
        casualty.threshold_gy or casualty.incident.threshold_gy,
    )


def station_rates(incident: Incident) -> list[dict[str, Any]]:
    """For each instrument that has sent anything, what has arrived from it in the last hour."""
    recent = Scan.objects.filter(upload__incident=incident, upload__created_at__gte=timezone.now() - RATE_PERIOD)
    counts = recent.values_list("upload__instrument").annotate(Count("casualty", distinct=True), Count("pk"))
    rates = {pk: {"people_per_hour": people, "scans_per_hour": scans} for pk, people, scans in counts}
    stations = incident.uploads.values("instrument", name=F("instrument__name")).annotate(last_upload=Max("created_at"))
    idle = {"people_per_hour": 0, "scans_per_hour": 0}
    return [{**station, **rates.get(station["instrument"], idle)} for station in stations.order_by("name")]


def _holds(**condition: Any) -> ExpressionWrapper:
    return ExpressionWrapper(Q(**condition), BooleanField())
