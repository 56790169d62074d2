from django.http import HttpResponse, StreamingHttpResponse
from django_filters import FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Team
from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.errors import Conflict
from apps.core.fields import FiniteFloatField, IdFilter
from apps.core.schema import binary
from apps.core.zipping import zip_files
from apps.imaging.api.series import BYTES, GZIP, SliceSerializer, slice_response
from apps.imaging.models import DensityCurve, PseudoCt, PseudoCtModel, Series
from apps.imaging.services import depths, synthesis
from apps.jobs.api import AcceptedSerializer, accepted
from apps.uploads.models import Blob


class PseudoCtSerializer(serializers.ModelSerializer):
    flags = serializers.ListField(child=serializers.CharField())
    not_for_planning = serializers.CharField(help_text="Why it may not leave as DICOM; empty when it may.")

    class Meta:
        model = PseudoCt
        exclude = ("hu", "uncertainty", "aligned_ct")


class NewPseudoCtSerializer(serializers.Serializer):
    series = VisibleField(Series)
    model = VisibleField(PseudoCtModel)
    series_t2 = VisibleField(Series, required=False)


class CompareSerializer(serializers.Serializer):
    series_ct = VisibleField(Series)


class SignatureSerializer(serializers.Serializer):
    reason = serializers.CharField(max_length=2000)


class TargetSerializer(serializers.Serializer):
    x, y, z = (
        FiniteFloatField(min_value=-1e4, max_value=1e4, help_text=f"{to}, in mm.")
        for to in ("Left", "Posterior", "Superior")
    )


class DepthsSerializer(serializers.Serializer):
    angles_deg = serializers.ListField(child=serializers.FloatField())
    pseudo_ct_mm = serializers.ListField(child=serializers.FloatField())
    water_mm = serializers.ListField(child=serializers.FloatField())
    ct_mm = serializers.ListField(child=serializers.FloatField(), allow_null=True)


class CurveSerializer(serializers.ModelSerializer):
    class Meta:
        model = DensityCurve
        fields = ("id", "team", "points")


class NewCurveSerializer(serializers.Serializer):
    table = serializers.CharField(max_length=100_000, help_text="A line a point: HU, and relative electron density.")
    team = VisibleField(Team, required=False)


class PseudoCtFilter(FilterSet):
    series = IdFilter()
    model = IdFilter()
    patient = IdFilter("series__patient")


class PseudoCtViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """CTs made from MR."""

    queryset = PseudoCt.objects.select_related("model", "series").defer("model__metrics")
    serializer_class = PseudoCtSerializer
    filterset_class = PseudoCtFilter

    @extend_schema(request=NewPseudoCtSerializer, responses={202: AcceptedSerializer})
    def create(self, request: Request) -> Response:
        pseudo_ct = synthesis.start(self.user, **self.validated(NewPseudoCtSerializer))
        return accepted(pseudo_ct.pk, pseudo_ct.job_id)

    @extend_schema(request=CompareSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"])
    def compare(self, request: Request, pk: int) -> Response:
        """Aligns a real CT of the patient, and scores the pseudo-CT against it."""
        pseudo_ct = self.get_object()
        return accepted(
            pk, synthesis.start_comparison(self.user, pseudo_ct, **self.validated(CompareSerializer)).job_id
        )

    @extend_schema(request=SignatureSerializer)
    @action(detail=True, methods=["post"])
    def sign(self, request: Request, pk: int) -> Response:
        """A physicist accepts the doubtful input."""
        pseudo_ct = self.get_object()
        return Response(
            PseudoCtSerializer(synthesis.sign(self.user, pseudo_ct, **self.validated(SignatureSerializer))).data
        )

    @extend_schema(responses=binary(GZIP))
    @action(detail=True, url_path="volume.nii.gz")
    def volume(self, request: Request, pk: int) -> StreamingHttpResponse:
        """HU on the MR's grid."""
        pseudo_ct = self.get_object()
        return self._nifti(pseudo_ct, synthesis.computed(pseudo_ct), "volume")

    @extend_schema(responses=binary(GZIP))
    @action(detail=True, url_path="uncertainty.nii.gz")
    def uncertainty(self, request: Request, pk: int) -> StreamingHttpResponse:
        """The expected error in HU, on the MR's grid."""
        pseudo_ct = self.get_object()
        if pseudo_ct.uncertainty is None:
            raise Conflict(f"{pseudo_ct} has no uncertainty map.")
        return self._nifti(pseudo_ct, pseudo_ct.uncertainty, "uncertainty")

    @extend_schema(responses=binary("application/zip"))
    @action(detail=True, url_path="dicom.zip")
    def dicom(self, request: Request, pk: int) -> StreamingHttpResponse:
        """A CT series for a planning system. 409 unless the model is approved and any flags are signed for."""
        pseudo_ct = self.get_object()
        content = iter([zip_files(synthesis.dicom_files(pseudo_ct))])
        return self.export(
            pseudo_ct, pseudo_ct.team_id, "dicom.zip", content, "application/zip", simulated=pseudo_ct.simulated
        )

    @extend_schema(parameters=[SliceSerializer], responses=binary(BYTES))
    @action(detail=True, url_path="slice.bin")
    def slice(self, request: Request, pk: int) -> HttpResponse:
        """Pictures for the viewer, as little-endian floats: MR, pseudo-CT, then any uncertainty and CT."""
        return slice_response(request, list(synthesis.layers(self.get_object()).values()))

    @extend_schema(parameters=[TargetSerializer], responses=DepthsSerializer)
    @action(detail=True)
    def depths(self, request: Request, pk: int) -> Response:
        """The water-equivalent depth of a target at each gantry angle."""
        pseudo_ct = self.get_object()
        target = TargetSerializer(data=request.query_params)
        target.is_valid(raise_exception=True)
        return Response(depths.depths(pseudo_ct, [target.validated_data[axis] for axis in "xyz"]))

    def _nifti(self, pseudo_ct: PseudoCt, blob: Blob, name: str) -> StreamingHttpResponse:
        unfit = bool(pseudo_ct.not_for_planning)
        content = iter([synthesis.nifti(blob, simulated=pseudo_ct.simulated, not_for_planning=unfit)])
        name = f"{name}{'-not-for-planning' * unfit}.nii.gz"
        return self.export(pseudo_ct, pseudo_ct.team_id, name, content, GZIP, simulated=pseudo_ct.simulated)


class DensityCurveViewSet(ScopedViewSet):
    @extend_schema(request=NewCurveSerializer, responses={201: CurveSerializer})
    def create(self, request: Request) -> Response:
        """Replaces the team's curve from HU to relative electron density."""
        given = self.validated(NewCurveSerializer)
        return Response(
            CurveSerializer(depths.set_curve(self.user, given["table"].encode(), given.get("team"))).data, 201
        )
