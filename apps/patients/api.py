from collections.abc import Iterator
from typing import Any

import django_filters
from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Team
from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.fields import IdFilter, MomentFilter
from apps.core.schema import binary
from apps.jobs.api import AcceptedSerializer, accepted
from apps.patients import erasing, exporting, merging, services
from apps.patients.models import SEX_BY_LETTER, Patient, PatientQuerySet, Sex

ZIP = "application/zip"


class SexField(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        word = str(data).strip().lower()
        return super().to_internal_value(SEX_BY_LETTER.get(word.upper(), word or Sex.UNKNOWN))


class PatientSerializer(serializers.ModelSerializer[Patient]):
    team = VisibleField(Team, required=False)
    sex = SexField(Sex.choices, required=False, help_text="M, F and O are taken too, in any case.")

    class Meta:
        model = Patient
        fields = (
            "id",
            "team",
            "issuer",
            "identifier",
            "family_name",
            "given_name",
            "birth_date",
            "sex",
            "simulated",
            "created_at",
            "updated_at",
        )

    def get_unique_together_constraints(self, model: Any) -> Iterator[Any]:
        """The service checks the key, once it knows the team."""
        return iter(())


class PatientMergeSerializer(serializers.Serializer):
    into = VisibleField(Patient, help_text="The patient who is kept.")


class ErasureSerializer(serializers.Serializer):
    identifier = serializers.CharField(help_text="The patient's identifier, typed again as a confirmation.")


class PatientFilter(django_filters.FilterSet):
    team = IdFilter()
    search = django_filters.CharFilter(method="matching", max_length=200, help_text="Words of a name or identifier.")
    updated_since = MomentFilter("updated_at", "gte")

    class Meta:
        model = Patient
        fields = ("issuer", "identifier", "family_name", "given_name", "birth_date", "sex", "simulated")

    def matching(self, patients: PatientQuerySet, name: str, text: str) -> PatientQuerySet:
        return patients.search(text)


class PatientViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """The patients of your teams."""

    queryset = Patient.objects.all()
    serializer_class = PatientSerializer
    filterset_class = PatientFilter

    def create(self, request: Request) -> Response:
        """Issuer and identifier are the key within a team: a repeat answers 409, and names the existing id."""
        patient = services.create_patient(self.user, **self.validated(PatientSerializer))
        return Response(self.get_serializer(patient).data, 201)

    def partial_update(self, request: Request, pk: int) -> Response:
        """Correct a patient's details. `team` and `simulated` stay as registered."""
        patient = self.get_object()
        patient = services.update_patient(self.user, patient, **self.validated(PatientSerializer, partial=True))
        return Response(self.get_serializer(patient).data)

    @extend_schema(responses=binary(ZIP))
    @action(detail=True, url_path="export.zip")
    def everything(self, request: Request, pk: int) -> StreamingHttpResponse:
        """The record, every result with its history, and the patient's own original files."""
        patient = self.get_object()
        chunks = exporting.export_chunks(self.user, patient)
        return self.export(patient, patient.team_id, "export.zip", chunks, ZIP, simulated=patient.simulated)

    @extend_schema(request=PatientMergeSerializer)
    @action(detail=True, methods=["post"])
    def merge(self, request: Request, pk: int) -> Response:
        """Moves everything to the patient `into`, who is returned, and removes this record. For administrators."""
        kept = merging.merge(self.user, self.get_object(), **self.validated(PatientMergeSerializer))
        return Response(self.get_serializer(kept).data)

    @extend_schema(request=ErasureSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"])
    def erase(self, request: Request, pk: int) -> Response:
        """Removes the patient and all of their data for good, from shared archives too. For administrators."""
        return accepted(
            pk, erasing.request_erasure(self.user, self.get_object(), **self.validated(ErasureSerializer)).pk
        )
