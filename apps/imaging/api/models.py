from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Team
from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.fields import FiniteFloatField
from apps.core.schema import binary
from apps.imaging.api.series import BYTES
from apps.imaging.models import METHODS, PseudoCtModel, Series, Validation
from apps.imaging.science.vocabulary import DEFAULT_METHOD
from apps.imaging.services import exchange, training
from apps.jobs.api import AcceptedSerializer, accepted
from apps.learning.api import TrainedModelSerializer, TrainingSerializer
from apps.uploads.api import FilesSerializer


class ValidationSerializer(serializers.ModelSerializer):
    class Meta:
        model = Validation
        fields = ("id", "upload", "simulated", "metrics", "job", "created_at")


class PseudoCtModelSerializer(TrainedModelSerializer):
    validations = ValidationSerializer(many=True)

    class Meta:
        model = PseudoCtModel
        exclude = ("weights", "checkpoint", "trained_on")


class CohortSerializer(FilesSerializer):
    files = serializers.ListField(
        child=serializers.FileField(allow_empty_file=True),
        required=False,
        help_text="A folder a patient, holding sets of `mr_t1`, `ct` and optionally `mr_t2` and `mask`.",
    )
    series = serializers.ListField(
        child=VisibleField(Series), max_length=3000, required=False, help_text="Each patient's CT, T1 and optional T2."
    )
    simulated = serializers.BooleanField(default=False)


class NewPseudoCtModelSerializer(CohortSerializer, TrainingSerializer):
    method = serializers.ChoiceField(METHODS, default=DEFAULT_METHOD.value)
    team = VisibleField(Team, required=False)
    effort = FiniteFloatField(min_value=0.001, max_value=100, default=1, help_text="Scales the length of the training.")


class ModelFileSerializer(FilesSerializer):
    name = serializers.CharField(max_length=200, required=False)
    team = VisibleField(Team, required=False)


class PseudoCtModelViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """Trained pseudo-CT models. Each has the id of its model, under which it is approved."""

    queryset = PseudoCtModel.objects.prefetch_related("series", "validations")
    serializer_class = PseudoCtModelSerializer
    filterset_fields = ("state", "method", "simulated", "name")

    @extend_schema(request=NewPseudoCtModelSerializer, responses={202: AcceptedSerializer})
    def create(self, request: Request) -> Response:
        model = training.start_training(self.user, **self.validated(NewPseudoCtModelSerializer))
        return accepted(model.pk, model.job_id)

    @extend_schema(request=CohortSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"])
    def validations(self, request: Request, pk: int) -> Response:
        """Scores the model on a new cohort."""
        model = self.get_object()
        validation = training.start_validation(self.user, model, **self.validated(CohortSerializer))
        return accepted(validation.pk, validation.job_id)

    @extend_schema(responses=binary(BYTES))
    @action(detail=True, url_path="model.safetensors")
    def file(self, request: Request, pk: int) -> StreamingHttpResponse:
        """The model as a file, for another site."""
        model = self.get_object()
        content = iter([exchange.model_file(model)])
        return self.export(model, model.team_id, "model.safetensors", content, BYTES, simulated=model.simulated)

    @extend_schema(request={"multipart/form-data": ModelFileSerializer}, responses={202: AcceptedSerializer})
    @action(detail=False, methods=["post"], url_path="import")
    def take_in(self, request: Request) -> Response:
        """Takes in another site's model file, as a candidate."""
        model = exchange.start_import(self.user, **self.validated(ModelFileSerializer))
        return accepted(model.pk, model.job_id)
