from django_filters import FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet
from apps.core.fields import IdFilter
from apps.triage.models import LABELS, Scan
from apps.triage.services import review
from apps.triage.services.recordings import spectra_of


class ScanSerializer(serializers.ModelSerializer):
    tag = serializers.CharField(source="casualty.tag")
    instrument = serializers.IntegerField(source="upload.instrument_id")
    simulated = serializers.BooleanField(source="upload.simulated")

    class Meta:
        model = Scan
        exclude = ("source", "digest", "features")


class SpectrumSerializer(serializers.Serializer):
    field_mt = serializers.ListField(child=serializers.FloatField())
    intensity = serializers.ListField(child=serializers.FloatField())
    frequency_ghz = serializers.FloatField(allow_null=True)
    gain = serializers.FloatField(allow_null=True)
    modulation_mt = serializers.FloatField(allow_null=True)
    power_mw = serializers.FloatField(allow_null=True)


class ScanDetailSerializer(ScanSerializer, SpectrumSerializer):
    pass


class RelabellingSerializer(serializers.Serializer):
    label = serializers.ChoiceField(LABELS)  # type: ignore[assignment]


class ScanFilter(FilterSet):
    upload = IdFilter()
    casualty = IdFilter()
    incident = IdFilter("casualty__incident")

    class Meta:
        model = Scan
        fields = ("label", "file", "relabelled")


class ScanViewSet(mixins.ListModelMixin, ScopedViewSet):
    """Single sweeps."""

    queryset = Scan.objects.prefetch_related("casualty", "upload")
    serializer_class = ScanSerializer
    filterset_class = ScanFilter

    @extend_schema(responses=ScanDetailSerializer)
    def retrieve(self, request: Request, pk: int) -> Response:
        """The scan, with its spectrum as recorded."""
        scan = self.get_object()
        [spectrum] = spectra_of([scan])
        return Response({**ScanSerializer(scan).data, **SpectrumSerializer(spectrum).data})

    @extend_schema(request=RelabellingSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Gives the scan a clinician's label, and updates its owner's result."""
        scan = review.relabel(self.user, self.get_object(), **self.validated(RelabellingSerializer))
        return Response(self.get_serializer(scan).data)
