from collections.abc import Callable

from django.db.models import QuerySet
from django_filters import BooleanFilter, CharFilter, ChoiceFilter, FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.fields import FiniteFloatField, IdFilter, MomentFilter
from apps.patients.models import Patient
from apps.triage.models import FINDING_FIELDS, Casualty, Circumstance, Event, Incident, Result
from apps.triage.models.casualties import LONGEST_TAG
from apps.triage.science.roster import MOST_MINUTES_TO_VOMITING
from apps.triage.services import incidents
from apps.triage.services.queues import advice_for
from apps.triage.services.rosters import RECEPTION_DETAILS


class FindingSerializer(serializers.ModelSerializer):
    reasons = serializers.ListField(child=serializers.CharField(), read_only=True)
    calibrations = serializers.ListField(child=serializers.IntegerField(), read_only=True)
    severity = serializers.CharField(read_only=True)


class ResultSerializer(FindingSerializer):
    class Meta:
        model = Result
        exclude = ("casualty",)


class EventSerializer(serializers.ModelSerializer):
    user = serializers.CharField(allow_null=True)

    class Meta:
        model = Event
        exclude = ("casualty",)


class CasualtySerializer(FindingSerializer):
    casualty = serializers.CharField(source="tag")
    simulated = serializers.BooleanField(source="incident.simulated")
    signed_by = serializers.CharField(allow_null=True, help_text="Who last signed off, even if it has since returned.")
    advice = serializers.SerializerMethodField()

    class Meta:
        model = Casualty
        fields = (
            *("id", "incident", "casualty", *FINDING_FIELDS, "severity"),
            *("patient", "tooth_volume_mm3", "notes", "simulated", "updated_at", *RECEPTION_DETAILS),
            *("minutes_to_vomiting", "circumstances", "override", "override_reason"),
            *("review", "signed_by", "signed_at", "recalled_at", "advice"),
        )

    def get_advice(self, casualty: Casualty) -> str:
        return advice_for(casualty).text


class SeenSerializer(serializers.Serializer):
    seen = serializers.DateTimeField(
        required=False, help_text="The latest `updated_at` that you have read. What has changed since is left alone."
    )


class CasualtyDetailsSerializer(serializers.ModelSerializer):
    patient = VisibleField(Patient, required=False, allow_null=True)
    tooth_volume_mm3 = FiniteFloatField(min_value=1, max_value=5000, required=False, allow_null=True)
    minutes_to_vomiting = serializers.IntegerField(
        min_value=0, max_value=MOST_MINUTES_TO_VOMITING, required=False, allow_null=True
    )

    class Meta:
        model = Casualty
        fields: tuple[str, ...] = (
            *("patient", "tooth_volume_mm3", "notes", "minutes_to_vomiting", "circumstances"),
            *RECEPTION_DETAILS,
        )
        validators = ()

    def validate_circumstances(self, circumstances: list[str]) -> list[str]:
        return sorted(set(circumstances))


class CasualtyChangeSerializer(SeenSerializer, CasualtyDetailsSerializer):
    class Meta(CasualtyDetailsSerializer.Meta):
        fields = (*CasualtyDetailsSerializer.Meta.fields, "seen")


class NewCasualtySerializer(CasualtyDetailsSerializer):
    incident = VisibleField(Incident)
    casualty = serializers.CharField(source="tag", max_length=LONGEST_TAG, help_text="The tag.")

    class Meta(CasualtyDetailsSerializer.Meta):
        fields = ("incident", "casualty", *CasualtyDetailsSerializer.Meta.fields)


class CasualtyFilter(FilterSet):
    incident = IdFilter()
    patient = IdFilter()
    casualty = CharFilter("tag")
    updated_since = MomentFilter("updated_at", "gte")
    name = CharFilter(lookup_expr="icontains")
    contact = CharFilter(lookup_expr="icontains")
    whereabouts = CharFilter(lookup_expr="icontains")
    symptoms = CharFilter(lookup_expr="icontains")
    destination = CharFilter(lookup_expr="icontains")
    recalled = BooleanFilter("recalled_at", "isnull", exclude=True)
    overridden = BooleanFilter(method="by_override")
    vomited = BooleanFilter("minutes_to_vomiting", "isnull", exclude=True)
    circumstance = ChoiceFilter(choices=Circumstance.choices, method="by_circumstance")

    class Meta:
        model = Casualty
        fields = ("decision", "computed_decision", "review")

    def by_override(self, casualties: QuerySet[Casualty], _: str, wanted: bool) -> QuerySet[Casualty]:
        return casualties.exclude(override="") if wanted else casualties.filter(override="")

    def by_circumstance(self, casualties: QuerySet[Casualty], _: str, wanted: str) -> QuerySet[Casualty]:
        return casualties.filter(circumstances__contains=[wanted])


class CasualtyRoutes(ScopedViewSet):
    queryset = Casualty.objects.select_related("incident", "signed_by")
    serializer_class = CasualtySerializer

    def act(self, service: Callable[..., Casualty], body: type[serializers.Serializer]) -> Response:
        return Response(self.get_serializer(service(self.user, self.get_object(), **self.validated(body))).data)


class CasualtyViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, CasualtyRoutes):
    """The people of an incident, each with their latest result."""

    filterset_class = CasualtyFilter

    @extend_schema(request=NewCasualtySerializer)
    def create(self, request: Request) -> Response:
        casualty = incidents.register_casualty(self.user, **self.validated(NewCasualtySerializer))
        return Response(self.get_serializer(casualty).data, 201)

    @extend_schema(request=CasualtyChangeSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Changes details, and answers with the result that follows from them."""
        casualty = self.get_object()
        changes = self.validated(CasualtyChangeSerializer, partial=True)
        return Response(self.get_serializer(incidents.change_casualty(self.user, casualty, **changes)).data)

    @extend_schema(responses=ResultSerializer(many=True), filters=False)
    @action(detail=True)
    def results(self, request: Request, pk: int) -> Response:
        """Every result that the casualty has had, oldest first."""
        page = self.paginate_queryset(self.get_object().results.all())
        return self.get_paginated_response(ResultSerializer(page, many=True).data)

    @extend_schema(responses=EventSerializer(many=True), filters=False)
    @action(detail=True)
    def events(self, request: Request, pk: int) -> Response:
        """What people have done about the casualty, oldest first."""
        page = self.paginate_queryset(self.get_object().events.select_related("user"))
        return self.get_paginated_response(EventSerializer(page, many=True).data)
