from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.jobs.api import AcceptedSerializer, accepted
from apps.learning.api import TrainedModelSerializer, TrainingSerializer
from apps.respiration.models import METHODS, ForecastModel, Session
from apps.respiration.services import training


class ForecastModelSerializer(TrainedModelSerializer):
    class Meta:
        model = ForecastModel
        exclude = ("weights",)


class NewForecastModelSerializer(TrainingSerializer):
    sessions = serializers.ListField(child=VisibleField(Session), min_length=1, max_length=500)
    method = serializers.ChoiceField(METHODS, required=False, help_text="The base's, or else the first.")
    base = VisibleField(ForecastModel, required=False, help_text="A model to fine-tune.")


class ForecastModelViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """Trained forecasters. Each has the id of its model, under which it is approved."""

    queryset = ForecastModel.objects.prefetch_related("sessions")
    serializer_class = ForecastModelSerializer
    filterset_fields = ("state", "method", "simulated")

    @extend_schema(request=NewForecastModelSerializer, responses={202: AcceptedSerializer})
    def create(self, request: Request) -> Response:
        """Trains on the first 80% of each session, and tests on the rest."""
        model = training.start_training(self.user, **self.validated(NewForecastModelSerializer))
        return accepted(model.pk, model.job_id)
