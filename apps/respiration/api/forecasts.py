from django.http import StreamingHttpResponse
from django_filters import FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.fields import FiniteFloatField, IdFilter
from apps.core.schema import CSV
from apps.jobs.api import AcceptedSerializer, accepted
from apps.respiration.models import METHODS, Comparison, Forecast, ForecastModel, Session
from apps.respiration.services import forecasts

PAPERS_HORIZONS_MS = [150, 300, 450]


def horizon_field() -> FiniteFloatField:
    return FiniteFloatField(min_value=50, max_value=1000)


class TestSerializer(serializers.Serializer):
    session = VisibleField(Session)
    model = VisibleField(ForecastModel, required=False, help_text="A trained model to start from.")
    surrogate = VisibleField(Session, required=False, help_text="An external trace from which to forecast `session`.")
    fit_fraction = FiniteFloatField(min_value=0, max_value=0.95, default=0.8, help_text="0 tests `model` as it is.")


class NewForecastSerializer(TestSerializer):
    horizon_ms = horizon_field()
    method = serializers.ChoiceField(METHODS, required=False, help_text="The model's, or else the first.")


class NewComparisonSerializer(TestSerializer):
    horizons_ms = serializers.ListField(child=horizon_field(), min_length=1, max_length=10, default=PAPERS_HORIZONS_MS)
    methods = serializers.ListField(
        child=serializers.ChoiceField(METHODS), min_length=1, max_length=20, default=list(dict(METHODS))
    )


class ForecastSerializer(serializers.ModelSerializer):
    session = serializers.IntegerField(source="comparison.session_id")
    surrogate = serializers.IntegerField(source="comparison.surrogate_id", allow_null=True)
    model = serializers.IntegerField(source="comparison.model_id", allow_null=True)
    job = serializers.IntegerField(source="comparison.job_id", allow_null=True)
    fit_fraction = serializers.FloatField(source="comparison.fit_fraction")
    simulated = serializers.BooleanField(source="comparison.session.simulated")

    class Meta:
        model = Forecast
        exclude = ("predictions",)


class ComparisonSerializer(serializers.ModelSerializer):
    forecasts = ForecastSerializer(many=True)

    class Meta:
        model = Comparison
        fields = ("id", "session", "surrogate", "model", "fit_fraction", "job", "created_at", "forecasts")


class ForecastFilter(FilterSet):
    session = IdFilter("comparison__session")
    comparison = IdFilter()

    class Meta:
        model = Forecast
        fields = ("method",)


class ComparisonFilter(FilterSet):
    session = IdFilter()


class ForecastViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """One method at one horizon, fitted on the first part of a session and tested on the rest."""

    queryset = Forecast.objects.select_related("comparison__session")
    serializer_class = ForecastSerializer
    filterset_class = ForecastFilter

    @extend_schema(request=NewForecastSerializer, responses={202: AcceptedSerializer})
    def create(self, request: Request) -> Response:
        given = self.validated(NewForecastSerializer)
        method = given.pop("method", given["model"].method if "model" in given else METHODS[0][0])
        comparison = forecasts.start_comparison(
            self.user, horizons_ms=[given.pop("horizon_ms")], methods=[method], **given
        )
        return accepted(comparison.forecasts.get().pk, comparison.job_id)

    @extend_schema(responses=CSV)
    @action(detail=True, url_path="predictions.csv")
    def predictions(self, request: Request, pk: int) -> StreamingHttpResponse:
        """A row for each sample of the test part."""
        forecast = self.get_object()
        session, rows = forecast.comparison.session, forecasts.prediction_table(forecast)
        return self.export_csv(forecast, session.team_id, "predictions", rows, simulated=session.simulated)


class ComparisonViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """Methods by horizons, on one session."""

    queryset = Comparison.objects.select_related("session").prefetch_related("forecasts")
    serializer_class = ComparisonSerializer
    filterset_class = ComparisonFilter

    @extend_schema(request=NewComparisonSerializer, responses={202: AcceptedSerializer})
    def create(self, request: Request) -> Response:
        comparison = forecasts.start_comparison(self.user, **self.validated(NewComparisonSerializer))
        return accepted(comparison.pk, comparison.job_id)

    @extend_schema(responses=CSV)
    @action(detail=True, url_path="table.csv")
    def table(self, request: Request, pk: int) -> StreamingHttpResponse:
        """A row for each method and horizon."""
        comparison = self.get_object()
        session, rows = comparison.session, forecasts.comparison_table(comparison)
        return self.export_csv(comparison, session.team_id, "table", rows, simulated=session.simulated)
