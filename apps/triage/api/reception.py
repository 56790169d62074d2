from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema, extend_schema_field
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.pagination import LimitOffsetPagination
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet
from apps.jobs.api import AcceptedSerializer, accepted
from apps.triage.models import Casualty, Incident
from apps.triage.services import queues, rosters
from apps.uploads.api import FilesSerializer


class AdviceSerializer(serializers.Serializer):
    kind = serializers.CharField(help_text="`enough`, `more` or `reseat`.")
    scans_wanted = serializers.IntegerField()
    text = serializers.CharField()


class QueuedSerializer(serializers.ModelSerializer):
    casualty = serializers.CharField(source="tag")
    advice = serializers.SerializerMethodField()

    class Meta:
        model = Casualty
        fields = ("id", "casualty", "name", "symptoms", "minutes_to_vomiting", "decision", "advice")

    @extend_schema_field(AdviceSerializer)
    def get_advice(self, casualty: Casualty) -> object:
        return AdviceSerializer(queues.advice_for(casualty)).data


class StationRateSerializer(serializers.Serializer):
    instrument = serializers.IntegerField()
    name = serializers.CharField()
    people_per_hour = serializers.IntegerField()
    scans_per_hour = serializers.IntegerField()
    last_upload = serializers.DateTimeField()


class QueuePagination(LimitOffsetPagination):
    """A queue keeps its own order, which a cursor over ids would lose."""

    default_limit = 100
    max_limit = 1000


class ReceptionViewSet(ScopedViewSet):
    queryset = Incident.objects.all()
    pagination_class = QueuePagination

    @extend_schema(request=FilesSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], parser_classes=[MultiPartParser])
    def roster(self, request: Request, pk: int) -> Response:
        """Stores a CSV or XLSX of people, and queues their registration. `id` is the upload's."""
        incident = self.get_object()
        upload = rosters.upload_roster(self.user, incident, **self.validated(FilesSerializer))
        return accepted(upload.pk, upload.job_id)

    @extend_schema(responses=QueuedSerializer(many=True))
    @action(detail=True)
    def waiting(self, request: Request, pk: int) -> Response:
        """Those not yet measured, the most at risk first."""
        return self._queue(queues.waiting(self.get_object()))

    @extend_schema(responses=QueuedSerializer(many=True))
    @action(detail=True, url_path="measure-again")
    def measure_again(self, request: Request, pk: int) -> Response:
        """Those whose scans have settled nothing."""
        return self._queue(queues.to_measure_again(self.get_object()))

    @extend_schema(responses=StationRateSerializer(many=True))
    @action(detail=True)
    def stations(self, request: Request, pk: int) -> Response:
        """What each instrument has sent in the last hour."""
        rates: Any = queues.station_rates(self.get_object())
        page = self.paginate_queryset(rates)
        return self.get_paginated_response(StationRateSerializer(page, many=True).data)

    def _queue(self, casualties: QuerySet[Casualty]) -> Response:
        return self.get_paginated_response(QueuedSerializer(self.paginate_queryset(casualties), many=True).data)
