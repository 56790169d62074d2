from collections import defaultdict
from collections.abc import Sequence
from typing import Any
from urllib.parse import parse_qsl, urlencode

from django.http import QueryDict
from django.shortcuts import get_object_or_404
from rest_framework import exceptions
from rest_framework.permissions import AllowAny
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts import audit
from apps.accounts.scoping import user_of
from apps.core.errors import Conflict, InputError
from apps.interop.fhir import search
from apps.interop.fhir.capabilities import capability_statement
from apps.interop.fhir.catalogue import PATIENT, ResourceType
from apps.interop.fhir.patients import registry_fields
from apps.interop.fhir.protocol import FhirView, MultipleMatches
from apps.interop.fhir.resources import without_empties
from apps.interop.fhir.terms import Json
from apps.patients.api import PatientSerializer
from apps.patients.models import Patient
from apps.patients.services import create_patient

Query = list[tuple[str, str]]

PAGE_SIZE, LARGEST_PAGE = 100, 1000
NOT_CRITERIA = {"_count", "_after", "_summary", "_format", "_pretty", "_elements", "_total", "_totalMethod"}


def _pairs(*queries: QueryDict) -> Query:
    return [(name, value) for query in queries for name, values in query.lists() for value in values]


def _criteria(query: Query) -> Query:
    return [(name, value) for name, value in query if name not in NOT_CRITERIA]


def _number(query: Query, name: str, default: int) -> int:
    text = dict(query).get(name, str(default))
    if not search.NUMBER.fullmatch(text):
        raise InputError(f"{name} must be a whole number.")
    return int(text)


class MetadataView(FhirView):
    authentication_classes = ()
    permission_classes = (AllowAny,)

    def get(self, request: Request) -> Response:
        return Response(capability_statement(self.base_url))


class UnknownView(FhirView):
    def http_method_not_allowed(self, request: Any, *args: Any, **kwargs: Any) -> Any:
        raise exceptions.NotFound("This is not served here. /fhir/metadata lists what is.")


class ResourceView(FhirView):
    kind: ResourceType = PATIENT

    def exported(self, rows: Sequence[Any]) -> list[Json]:
        """The rows as resources, with an entry in the audit trail of each team that owns some."""
        user, ids_by_team = user_of(self.request), defaultdict(list)
        for row in rows:
            ids_by_team[self.kind.team_id_of(row)].append(row.pk)
        for team_id, ids in ids_by_team.items():
            audit.record(user, "exported", rows[0] if len(rows) == 1 else None, team_id, fhir=self.kind.name, ids=ids)
        return self.kind.show(user, rows)

    def bundle(self, query: Query) -> Response:
        """Pages by id, so a result that grows while it is read skips and repeats nothing."""
        matches = self.kind.matching(user_of(self.request), _criteria(query))
        size = 0 if ("_summary", "count") in query else min(_number(query, "_count", PAGE_SIZE), LARGEST_PAGE)
        rows = list(matches.filter(pk__gt=_number(query, "_after", 0))[: size + 1]) if size else []
        url, links = f"{self.base_url}/{self.kind.name}", {"self": query}
        if len(rows) > size:
            links["next"] = [*_criteria(query), ("_count", str(size)), ("_after", str(rows[size - 1].pk))]
        bundle = {
            "resourceType": "Bundle",
            "type": "searchset",
            "total": matches.count(),
            "link": [{"relation": relation, "url": f"{url}?{urlencode(pairs)}"} for relation, pairs in links.items()],
            "entry": [
                {"fullUrl": f"{url}/{resource['id']}", "resource": resource, "search": {"mode": "match"}}
                for resource in self.exported(rows[:size])
            ],
        }
        return Response(without_empties(bundle))


class ReadView(ResourceView):
    def get(self, request: Request, pk: int) -> Response:
        [resource] = self.exported([get_object_or_404(self.kind.matching(user_of(request)), pk=pk)])
        return Response(resource)


class SearchView(ResourceView):
    def get(self, request: Request) -> Response:
        return self.bundle(_pairs(request.query_params))


class PostedSearchView(ResourceView):
    only_reads = True

    def post(self, request: Request) -> Response:
        form = request.data or QueryDict()
        if not isinstance(form, QueryDict):
            raise exceptions.UnsupportedMediaType(request.content_type)
        return self.bundle(_pairs(request.query_params, form))


class PatientsView(SearchView):
    def post(self, request: Request) -> Response:
        """The specification puts a condition in If-None-Exist; some clients put it in the address."""
        header = request.headers.get("If-None-Exist", "")
        stated = parse_qsl(header.partition("Patient?")[2] or header, keep_blank_values=True)
        condition = _criteria([*stated, *_pairs(request.query_params)])
        if patient := self._only_match(condition):
            return self._answer(patient, 200)
        keys = [search.token(value) for name, value in condition if name == "identifier"]
        given = PatientSerializer(data=registry_fields(request.data, keys), context={"request": request})
        given.is_valid(raise_exception=True)
        try:
            return self._answer(create_patient(user_of(request), **given.validated_data), 201)
        except Conflict:
            # A simultaneous request may have created it since the search.
            if patient := self._only_match(condition):
                return self._answer(patient, 200)
            raise

    def _only_match(self, condition: Query) -> Patient | None:
        matches = list(self.kind.matching(user_of(self.request), condition)[:2]) if condition else []
        if len(matches) > 1:
            raise MultipleMatches
        return matches[0] if matches else None

    def _answer(self, patient: Patient, status: int) -> Response:
        [resource] = self.exported([patient])
        return Response(resource, status, headers={"Location": f"{self.base_url}/Patient/{patient.pk}"})
