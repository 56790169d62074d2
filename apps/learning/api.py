from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet
from apps.jobs.models import Job
from apps.learning import services
from apps.learning.models import ModelState, TrainedModel


class TrainedModelSerializer(serializers.ModelSerializer):
    is_trained = serializers.BooleanField(read_only=True)

    class Meta:
        model = TrainedModel
        exclude = ("weights",)


class TrainingSerializer(serializers.Serializer):
    name = serializers.CharField(max_length=200, required=False, help_text="Models of one name are numbered.")
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)


class StateChangeSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    state = serializers.ChoiceField(ModelState.choices)
    job = serializers.IntegerField(allow_null=True, help_text="The job that brings results up to date, if any.")


class TrainedModelViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """Calibrations and other trained models."""

    queryset = TrainedModel.objects.all()
    serializer_class = TrainedModelSerializer
    filterset_fields = ("kind", "state", "method", "simulated")

    @extend_schema(request=None, responses=StateChangeSerializer)
    @action(detail=True, methods=["post"])
    def approve(self, request: Request, pk: int) -> Response:
        """Puts the model into use, and queues what waited for it."""
        return self._changed(services.approve(self.user, self.get_object()))

    @extend_schema(request=None, responses=StateChangeSerializer)
    @action(detail=True, methods=["post"])
    def retire(self, request: Request, pk: int) -> Response:
        """Withdraws the model from use."""
        return self._changed(services.retire(self.user, self.get_object()))

    def _changed(self, job: Job | None) -> Response:
        model = self.get_object()
        return Response({"id": model.pk, "state": model.state, "job": job and job.pk})
