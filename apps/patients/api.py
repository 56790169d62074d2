from collections.abc import Iterator
from typing import Any

import django_filters
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Team
from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.api import IdFilter
from apps.patients import services
from apps.patients.models import Patient, PatientQuerySet, Sex

SEX_CODES = {"m": Sex.MALE, "f": Sex.FEMALE, "o": Sex.OTHER, "": Sex.UNKNOWN}


class SexField(serializers.ChoiceField):
    def to_internal_value(self, data: Any) -> Any:
        word = str(data).strip().lower()
        return super().to_internal_value(SEX_CODES.get(word, word))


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


class PatientFilter(django_filters.FilterSet):
    team = IdFilter()
    search = django_filters.CharFilter(method="matching", max_length=200, help_text="Words of a name or identifier.")
    updated_since = django_filters.IsoDateTimeFilter("updated_at", "gte")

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
