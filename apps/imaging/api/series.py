from django.http import HttpResponse, StreamingHttpResponse
from django_filters import FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Team
from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.fields import IdFilter
from apps.core.schema import binary
from apps.imaging.models import ImageUpload, Series
from apps.imaging.science.slices import PLANES, display_grid, pictures
from apps.imaging.services import importing, synthesis
from apps.imaging.services.volumes import for_viewing
from apps.jobs.api import AcceptedSerializer, accepted
from apps.patients.models import Patient
from apps.uploads.api import FilesSerializer

GZIP, BYTES = "application/gzip", "application/octet-stream"


class NewImagesSerializer(FilesSerializer):
    patient = VisibleField(Patient, required=False, help_text="DICOM can do without.")
    team = VisibleField(Team, required=False)
    simulated = serializers.BooleanField(default=False)


class SettlementSerializer(serializers.Serializer):
    same_person = serializers.BooleanField()


class SeriesSerializer(serializers.ModelSerializer):
    shape = serializers.ListField(child=serializers.IntegerField())
    spacing_mm = serializers.ListField(child=serializers.FloatField())
    notes = serializers.ListField(child=serializers.CharField())
    weighting = serializers.CharField()

    class Meta:
        model = Series
        exclude = ("volume",)


class SliceSerializer(serializers.Serializer):
    plane = serializers.ChoiceField(list(PLANES))
    index = serializers.IntegerField(min_value=0, max_value=10_000)


def slice_response(request: Request, blob_ids: list[int]) -> HttpResponse:
    given = SliceSerializer(data=request.query_params)
    given.is_valid(raise_exception=True)
    layers = [for_viewing(blob_id) for blob_id in blob_ids]
    return HttpResponse(pictures(layers, display_grid(layers[0]), **given.validated_data).tobytes(), BYTES)


class SeriesFilter(FilterSet):
    upload = IdFilter()
    patient = IdFilter()

    class Meta:
        model = Series
        fields = ("modality", "simulated")


class ImageUploadViewSet(ScopedViewSet):
    queryset = ImageUpload.objects.all()

    @extend_schema(request={"multipart/form-data": NewImagesSerializer}, responses={202: AcceptedSerializer})
    def create(self, request: Request) -> Response:
        """Stores DICOM, NIfTI or MHA files, and queues their reading. `id` is the upload's."""
        upload = importing.upload_images(self.user, **self.validated(NewImagesSerializer))
        return accepted(upload.pk, upload.job_id)

    @extend_schema(request=SettlementSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"])
    def settle(self, request: Request, pk: int) -> Response:
        """Says whether images whose name or birth date conflicts are of the registered patient all the same."""
        upload = self.get_object()
        return accepted(pk, importing.settle(self.user, upload, **self.validated(SettlementSerializer)).job_id)


class SeriesViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """The volumes found in uploads."""

    queryset = Series.objects.all()
    serializer_class = SeriesSerializer
    filterset_class = SeriesFilter

    @extend_schema(responses=binary(GZIP))
    @action(detail=True, url_path="volume.nii.gz")
    def volume(self, request: Request, pk: int) -> StreamingHttpResponse:
        """Rescaled values, in patient coordinates."""
        series = self.get_object()
        content = synthesis.nifti(series.volume, simulated=series.simulated)
        return self.export(series, series.team_id, "volume.nii.gz", iter([content]), GZIP, simulated=series.simulated)

    @extend_schema(parameters=[SliceSerializer], responses=binary(BYTES))
    @action(detail=True, url_path="slice.bin")
    def slice(self, request: Request, pk: int) -> HttpResponse:
        """A picture for the viewer, as little-endian floats."""
        return slice_response(request, [self.get_object().volume_id])
