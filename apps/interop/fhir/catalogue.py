"""The resource types that are served, and how each is found, shown and searched."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from operator import attrgetter
from typing import Any

from django.db.models import Q, QuerySet

from apps.accounts.models import User
from apps.interop.fhir import doses, search, terms
from apps.interop.fhir.patients import patient_resources
from apps.interop.fhir.search import Parameter
from apps.patients.models import Patient
from apps.triage.models import Casualty


@dataclass(frozen=True)
class ResourceType:
    name: str
    rows: Any
    team_id_of: Callable[[Any], int]
    show: Callable[[User, Sequence[Any]], list[terms.Json]]
    parameters: Callable[[Iterable[int]], dict[str, Parameter]]
    """Takes the ids of the caller's teams."""

    def matching(self, user: User, query: Iterable[tuple[str, str]] = ()) -> QuerySet[Any]:
        conditions = search.conditions(self.parameters(user.team_ids()), query)
        return self.rows.visible_to(user).filter(*conditions).order_by("pk")


def _common_parameters(simulated: Q) -> dict[str, Parameter]:
    is_test = search.by_coding(terms.TEST_DATA, simulated)
    return {
        "_id": Parameter("token", search.by_id("pk")),
        "_lastUpdated": Parameter("date", search.by_date("updated_at")),
        "_security": Parameter("token", is_test),
        "_security:not": Parameter("token", lambda text: ~is_test(text)),
    }


def _patient_parameters(team_ids: Iterable[int]) -> dict[str, Parameter]:
    return _common_parameters(Q(simulated=True)) | {
        "identifier": Parameter("token", search.by_patient_key()),
        "name": Parameter("string", search.by_start("family_name", "given_name")),
        "family": Parameter("string", search.by_start("family_name")),
        "given": Parameter("string", search.by_start("given_name")),
        "birthdate": Parameter("date", search.by_date("birth_date")),
    }


def _dose_parameters(team_ids: Iterable[int]) -> dict[str, Parameter]:
    """A shared incident may hold another team's patient, whom no search may confirm."""
    known = Q(patient__team__in=team_ids)
    by_patient, by_key = search.by_id("patient"), search.by_patient_key("patient__")
    references = {
        "": Parameter("reference", lambda text: known & by_patient(text.rpartition("Patient/")[2])),
        ".identifier": Parameter("token", lambda text: known & by_key(text)),
        ":identifier": Parameter("token", lambda text: ~known & search.by_tag(text)),
    }
    return _common_parameters(Q(incident__simulated=True)) | {
        "identifier": Parameter("token", search.by_tag),
        "code": Parameter("token", search.by_coding(terms.ABSORBED_DOSE, Q(pk__isnull=False))),
        **{name + suffix: each for name in ("patient", "subject") for suffix, each in references.items()},
    }


_CASUALTIES = Casualty.objects.select_related("incident", "patient")
_HOST = attrgetter("incident.team_id")

PATIENT = ResourceType("Patient", Patient.objects.all(), attrgetter("team_id"), patient_resources, _patient_parameters)
RESOURCE_TYPES = (
    PATIENT,
    ResourceType("Observation", _CASUALTIES, _HOST, doses.observations, _dose_parameters),
    ResourceType("DiagnosticReport", _CASUALTIES, _HOST, doses.reports, _dose_parameters),
)
