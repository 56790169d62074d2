from django_filters import FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Team
from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.api import FiniteFloatField, IdFilter
from apps.jobs.api import AcceptedSerializer, accepted
from apps.learning.api import TrainedModelSerializer
from apps.triage.models import METHODS, Calibration, Instrument
from apps.triage.services import instruments
from apps.uploads.api import FilesSerializer


class InstrumentSerializer(serializers.ModelSerializer):
    team = VisibleField(Team, required=False)

    class Meta:
        model = Instrument
        fields = ("id", "name", "team", "simulated", "created_at")


class SpectrumFilesSerializer(FilesSerializer):
    simulated = serializers.BooleanField(default=False)
    field_unit = serializers.ChoiceField(["mT", "G"], required=False, help_text="For files that name none.")
    frequency_ghz = FiniteFloatField(min_value=0.1, max_value=1000, required=False, help_text="For files with none.")


class CalibrateSerializer(SpectrumFilesSerializer):
    method = serializers.ChoiceField(METHODS, default=METHODS[0][0], help_text="Both are trained; this one serves.")
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)


class CalibrationSerializer(TrainedModelSerializer):
    class Meta:
        model = Calibration
        exclude = ("weights",)


class CalibrationChangeSerializer(serializers.ModelSerializer):
    in_mouth_uncertainty_gy = FiniteFloatField(min_value=0, max_value=10, allow_null=True, required=False)
    background_dose_gy = FiniteFloatField(min_value=0, max_value=1, allow_null=True, required=False)

    class Meta:
        model = Calibration
        fields = ("valid_from", "valid_until", "in_mouth_uncertainty_gy", "background_dose_gy")


class ChangedCalibrationSerializer(CalibrationChangeSerializer):
    job = serializers.IntegerField(allow_null=True, help_text="The job that brings results up to date, if any.")

    class Meta:
        model = Calibration
        fields = ("id", "job", *CalibrationChangeSerializer.Meta.fields)


class InstrumentViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """EPR spectrometers."""

    queryset = Instrument.objects.all()
    serializer_class = InstrumentSerializer
    filterset_fields = ("name", "simulated")

    def create(self, request: Request) -> Response:
        instrument = instruments.create_instrument(self.user, **self.validated(InstrumentSerializer))
        return Response(self.get_serializer(instrument).data, 201)

    @extend_schema(request=CalibrateSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], parser_classes=[MultiPartParser])
    def calibrations(self, request: Request, pk: int) -> Response:
        """Trains a calibration on scans of teeth, with `manifest.csv` and `labels.csv`. `id` is the model's."""
        instrument = self.get_object()
        calibration = instruments.start_calibration(self.user, instrument, **self.validated(CalibrateSerializer))
        return accepted(calibration.pk, calibration.job_id)


class CalibrationFilter(FilterSet):
    instrument = IdFilter()

    class Meta:
        model = Calibration
        fields = ("state", "simulated")


class CalibrationViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """A calibration has the id of its model, under which it is approved."""

    queryset = Calibration.objects.all()
    serializer_class = CalibrationSerializer
    filterset_class = CalibrationFilter

    @extend_schema(request=CalibrationChangeSerializer, responses=ChangedCalibrationSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Sets the period of validity and the corrections for a living mouth."""
        calibration = self.get_object()
        changes = self.validated(CalibrationChangeSerializer, partial=True)
        job = instruments.change_calibration(self.user, calibration, **changes)
        return Response({"id": pk, "job": job and job.pk, **CalibrationChangeSerializer(self.get_object()).data})
