"""How many of an incident's people have each decision and dose."""

from collections import Counter
from datetime import datetime
from functools import lru_cache
from typing import NamedTuple

from django.db.models import Count, F, Max
from django.db.models.functions import Floor, Least

from apps.triage.models import DECISIONS, Casualty, Review

BIN_GY = 0.5
LAST_BIN = 20


class Census(NamedTuple):
    changed_at: datetime | None
    by_decision: Counter[str]
    by_dose: dict[tuple[str, int], int]
    recalled: int
    returned: int

    @property
    def people(self) -> int:
        return self.by_decision.total()


def census_of(incident_id: int) -> Census:
    """Counted once for each change. Writers take turns at an incident, so its latest `updated_at` only rises."""
    return _count(incident_id, Casualty.objects.filter(incident=incident_id).aggregate(last=Max("updated_at"))["last"])


@lru_cache(maxsize=256)
def _count(incident_id: int, changed_at: datetime | None) -> Census:
    casualties = Casualty.objects.filter(incident=incident_id)
    dose_bin = Least(Floor(F("dose_gy") / BIN_GY), float(LAST_BIN))
    by_decision: Counter[str] = Counter()
    by_dose = {}
    for rank, index, people, dosed in casualties.values_list("urgency", dose_bin).annotate(
        Count("pk"), Count("dose_gy")
    ):
        decision = DECISIONS[rank][0]
        by_decision[decision] += people
        if dosed:
            by_dose[decision, int(index)] = dosed
    recalled = casualties.filter(recalled_at__isnull=False).count()
    return Census(changed_at, by_decision, by_dose, recalled, casualties.filter(review=Review.RETURNED).count())
