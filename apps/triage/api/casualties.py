from django_filters import CharFilter, FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.api import FiniteFloatField, IdFilter, MomentFilter
from apps.patients.models import Patient
from apps.triage.models import FINDING_FIELDS, Casualty, Incident, Result
from apps.triage.models.casualties import LONGEST_TAG
from apps.triage.services import incidents


class FindingSerializer(serializers.ModelSerializer):
    reasons = serializers.ListField(child=serializers.CharField(), read_only=True)
    calibrations = serializers.ListField(child=serializers.IntegerField(), read_only=True)
    severity = serializers.CharField(read_only=True)


class ResultSerializer(FindingSerializer):
    class Meta:
        model = Result
        exclude = ("casualty",)


class CasualtySerializer(FindingSerializer):
    casualty = serializers.CharField(source="tag")
    simulated = serializers.BooleanField(source="incident.simulated")

    class Meta:
        model = Casualty
        fields = (
            *("id", "incident", "casualty", *FINDING_FIELDS, "severity"),
            *("patient", "tooth_volume_mm3", "notes", "simulated", "updated_at"),
        )


class CasualtyDetailsSerializer(serializers.Serializer):
    patient = VisibleField(Patient, required=False, allow_null=True)
    tooth_volume_mm3 = FiniteFloatField(min_value=1, max_value=5000, required=False, allow_null=True)
    notes = serializers.CharField(max_length=10_000, required=False, allow_blank=True)


class NewCasualtySerializer(CasualtyDetailsSerializer):
    incident = VisibleField(Incident)
    casualty = serializers.CharField(source="tag", max_length=LONGEST_TAG, help_text="The tag.")


class CasualtyFilter(FilterSet):
    incident = IdFilter()
    patient = IdFilter()
    casualty = CharFilter("tag")
    updated_since = MomentFilter("updated_at", "gte")

    class Meta:
        model = Casualty
        fields = ("decision",)


class CasualtyViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """The people of an incident, each with their latest result."""

    queryset = Casualty.objects.select_related("incident")
    serializer_class = CasualtySerializer
    filterset_class = CasualtyFilter

    @extend_schema(request=NewCasualtySerializer)
    def create(self, request: Request) -> Response:
        casualty = incidents.register_casualty(self.user, **self.validated(NewCasualtySerializer))
        return Response(self.get_serializer(casualty).data, 201)

    @extend_schema(request=CasualtyDetailsSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Changes details, and answers with the result that follows from them."""
        casualty = self.get_object()
        changes = self.validated(CasualtyDetailsSerializer, partial=True)
        return Response(self.get_serializer(incidents.change_casualty(self.user, casualty, **changes)).data)

    @extend_schema(responses=ResultSerializer(many=True), filters=False)
    @action(detail=True)
    def results(self, request: Request, pk: int) -> Response:
        """Every result that the casualty has had, oldest first."""
        page = self.paginate_queryset(self.get_object().results.all())
        return self.get_paginated_response(ResultSerializer(page, many=True).data)
