from django_filters import FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Team
from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.fields import FiniteFloatField, IdFilter
from apps.jobs.api import AcceptedSerializer, accepted
from apps.learning.api import TrainedModelSerializer
from apps.triage.models import LABELS, METHODS, Calibration, Instrument, ReferenceCheck
from apps.triage.science.drift import LEAST_REFERENCE_GY
from apps.triage.science.tooth_shape import APERTURE_DEPTHS_MM
from apps.triage.services import instruments, labelling, references
from apps.uploads.api import FilesSerializer


class InstrumentChangeSerializer(serializers.ModelSerializer):
    aperture_depth_mm = FiniteFloatField(
        min_value=APERTURE_DEPTHS_MM[0], max_value=APERTURE_DEPTHS_MM[1], allow_null=True, required=False
    )
    reference_dose_gy = FiniteFloatField(min_value=LEAST_REFERENCE_GY, max_value=100, allow_null=True, required=False)
    drift_limit = FiniteFloatField(min_value=0.01, max_value=0.5, required=False, help_text="A share, such as 0.15.")

    class Meta:
        model = Instrument
        fields: tuple[str, ...] = ("aperture_depth_mm", "reference_dose_gy", "drift_limit")


class InstrumentSerializer(InstrumentChangeSerializer):
    team = VisibleField(Team, required=False)

    class Meta:
        model = Instrument
        fields = ("id", "name", "team", "simulated", "created_at", *InstrumentChangeSerializer.Meta.fields)


class SpectrumFilesSerializer(FilesSerializer):
    simulated = serializers.BooleanField(default=False)
    field_unit = serializers.ChoiceField(["mT", "G"], required=False, help_text="For files that name none.")
    frequency_ghz = FiniteFloatField(min_value=0.1, max_value=1000, required=False, help_text="For files with none.")


class ReferenceCheckSerializer(serializers.ModelSerializer):
    withdrawn_by = serializers.CharField(allow_null=True)

    class Meta:
        model = ReferenceCheck
        fields = "__all__"


class WithdrawalSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=1000)


class CalibrateSerializer(SpectrumFilesSerializer):
    method = serializers.ChoiceField(METHODS, default=METHODS[0][0], help_text="Both are trained; this one serves.")
    seed = serializers.IntegerField(min_value=0, max_value=2**31 - 1, default=0)


class CalibrationSerializer(TrainedModelSerializer):
    labels_model_proposed = serializers.SerializerMethodField()

    class Meta:
        model = Calibration
        exclude = ("weights", "proposed_labels")

    def get_labels_model_proposed(self, calibration: Calibration) -> bool:
        return bool(calibration.proposed_labels)


class ProposalSerializer(serializers.Serializer):
    key = serializers.CharField(help_text="Names the scan in a correction.")
    tooth = serializers.CharField()
    file = serializers.CharField()
    trace = serializers.IntegerField()
    proposed = serializers.ChoiceField(LABELS, help_text="The model-proposed label.")
    confidence = serializers.FloatField()
    trained_on = serializers.ChoiceField(LABELS, source="label")
    corrected_by = serializers.CharField()


class ProposalsSerializer(serializers.Serializer):
    scans = ProposalSerializer(many=True)


class CorrectionsSerializer(serializers.Serializer):
    corrections = serializers.DictField(child=serializers.ChoiceField(LABELS), help_text="By key, the right label.")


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

    @extend_schema(request=InstrumentChangeSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Sets the aperture's depth, and what later reference checks are judged by."""
        instrument = self.get_object()
        changes = self.validated(InstrumentChangeSerializer, partial=True)
        return Response(self.get_serializer(instruments.change_instrument(self.user, instrument, **changes)).data)

    @extend_schema(responses=ReferenceCheckSerializer(many=True), filters=False)
    @action(detail=True, url_path="reference-checks", parser_classes=[MultiPartParser])
    def reference_checks(self, request: Request, pk: int) -> Response:
        """The checks of its reference tooth. `in_control` is null for one that has not been, or cannot be, measured."""
        page = self.paginate_queryset(self.get_object().checks.select_related("withdrawn_by"))
        return self.get_paginated_response(ReferenceCheckSerializer(page, many=True).data)

    @extend_schema(request=SpectrumFilesSerializer, responses={202: AcceptedSerializer})
    @reference_checks.mapping.post
    def check_reference(self, request: Request, pk: int) -> Response:
        """Measures scans of the reference tooth, and updates the results that its drift affects."""
        check = references.start_check(self.user, self.get_object(), **self.validated(SpectrumFilesSerializer))
        return accepted(check.pk, check.upload.job_id)

    @extend_schema(request=CalibrateSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], parser_classes=[MultiPartParser])
    def calibrations(self, request: Request, pk: int) -> Response:
        """Trains a calibration on scans of teeth, with `manifest.csv` and any `labels.csv`. `id` is the model's."""
        instrument = self.get_object()
        calibration = instruments.start_calibration(self.user, instrument, **self.validated(CalibrateSerializer))
        return accepted(calibration.pk, calibration.job_id)


class ReferenceCheckViewSet(ScopedViewSet):
    queryset = ReferenceCheck.objects.all()

    @extend_schema(request=WithdrawalSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"])
    def withdraw(self, request: Request, pk: int) -> Response:
        """Sets a mistaken check aside, and updates the results that it affected."""
        job = references.withdraw_check(self.user, self.get_object(), **self.validated(WithdrawalSerializer))
        return accepted(pk, job.pk)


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

    @extend_schema(responses=ProposalsSerializer, filters=False)
    @action(detail=True)
    def labels(self, request: Request, pk: int) -> Response:
        """The model-proposed labels of an upload without `labels.csv`, least confident first."""
        return Response(ProposalsSerializer({"scans": labelling.least_confident_first(self.get_object())}).data)

    @extend_schema(request=CorrectionsSerializer, responses={202: AcceptedSerializer})
    @labels.mapping.post
    def correct_labels(self, request: Request, pk: int) -> Response:
        """Trains the next version from the same upload, with these corrections. `id` is the new model's."""
        successor = labelling.correct(self.user, self.get_object(), **self.validated(CorrectionsSerializer))
        return accepted(successor.pk, successor.job_id)
