from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.fields import FiniteFloatField
from apps.triage.api.casualties import CasualtySerializer
from apps.triage.models import Casualty, Instrument
from apps.triage.services import tooth_volumes
from apps.uploads.api import FilesSerializer


class ApertureSerializer(serializers.Serializer):
    instrument = VisibleField(Instrument, required=False, help_text="Without it, the one that scanned the person.")
    aperture_depth_mm = FiniteFloatField(required=False, help_text="Without it, the instrument's.")


class MeshSerializer(FilesSerializer, ApertureSerializer):
    pass


class CallipersSerializer(ApertureSerializer):
    width_mm = FiniteFloatField()
    thickness_mm = FiniteFloatField(help_text="At the gum.")
    height_mm = FiniteFloatField(help_text="From the gum to the biting edge.")


class ToothVolumeViewSet(ScopedViewSet):
    queryset = Casualty.objects.select_related("incident")
    serializer_class = CasualtySerializer

    @extend_schema(request=MeshSerializer)
    @action(detail=True, methods=["post"], url_path="volume-from-mesh", parser_classes=[MultiPartParser])
    def volume_from_mesh(self, request: Request, pk: int) -> Response:
        """Sets the tooth volume from one STL, PLY or OBJ file, and answers with the result that follows."""
        casualty = tooth_volumes.set_from_mesh(self.user, self.get_object(), **self.validated(MeshSerializer))
        return Response(self.get_serializer(casualty).data)

    @extend_schema(request=CallipersSerializer)
    @action(detail=True, methods=["post"], url_path="volume-from-callipers")
    def volume_from_callipers(self, request: Request, pk: int) -> Response:
        """Sets the tooth volume from the crown's measurements, and answers with the result that follows."""
        casualty = tooth_volumes.set_from_callipers(self.user, self.get_object(), **self.validated(CallipersSerializer))
        return Response(self.get_serializer(casualty).data)
