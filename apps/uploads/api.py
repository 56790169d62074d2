from typing import Any, cast

from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.schema import binary
from apps.uploads import blobs, parts
from apps.uploads.models import Archive, Part, Rejection, Upload


class FilesSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True), allow_empty=False, required=False)
    paths = serializers.ListField(
        child=serializers.CharField(max_length=1000),
        default=list,
        help_text="For each file, in order, its path within a folder.",
    )
    parts = serializers.ListField(
        child=VisibleField(Part),
        default=list,
        help_text="Finished parts, beside or instead of `files`.",
    )

    def to_internal_value(self, data: Any) -> Any:
        """Hands the parts on among `files`, so that no service need know how a file arrived."""
        values = super().to_internal_value(data)
        if resumed := [parts.PartFile(part) for part in dict.fromkeys(values.pop("parts"))]:
            values["files"] = [*values.get("files", ()), *resumed]
            if values["paths"]:
                values["paths"] += [file.name for file in resumed]
        if not values.get("files") and not cast(serializers.ListField, self.fields["files"]).allow_empty:
            raise serializers.ValidationError({"files": ["This field is required."]})
        return values


class PartSerializer(serializers.ModelSerializer):
    size = serializers.IntegerField(min_value=1)

    class Meta:
        model = Part
        fields = ("id", "name", "size", "key", "offset", "sha256", "upload")
        read_only_fields = ("offset", "sha256", "upload")


class PieceSerializer(serializers.Serializer):
    offset = serializers.IntegerField(min_value=0, help_text="Where in the file this piece begins.")


class PartViewSet(mixins.RetrieveModelMixin, ScopedViewSet):
    """Files sent piece by piece, so that a broken transfer can go on. Each is private to its creator."""

    queryset = Part.objects.all()
    serializer_class = PartSerializer

    def create(self, request: Request) -> Response:
        """Begins a part. With the `name`, `size` and `key` of an unused one, it answers with that one."""
        return Response(PartSerializer(parts.begin(self.user, **self.validated(PartSerializer))).data, 201)

    @extend_schema(request={"application/octet-stream": OpenApiTypes.BINARY}, parameters=[PieceSerializer])
    def update(self, request: Request, pk: int) -> Response:
        """Stores a piece. Go on from the `offset` in the answer: a repeated or early piece changes nothing."""
        part = self.get_object()
        piece = PieceSerializer(data=request.query_params)
        piece.is_valid(raise_exception=True)
        return Response(PartSerializer(parts.append(part, piece.validated_data["offset"], request.body)).data)

    def destroy(self, request: Request, pk: int) -> Response:
        parts.discard(Part.objects.filter(pk=self.get_object().pk))
        return Response(status=204)


class RejectionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Rejection
        fields = ("file", "reason")


class ArchiveSerializer(serializers.ModelSerializer):
    sha256 = serializers.CharField(source="blob.sha256")
    size = serializers.IntegerField(source="blob.size")

    class Meta:
        model = Archive
        fields = ("id", "name", "sha256", "size")


class UploadSerializer(serializers.ModelSerializer):
    archives = ArchiveSerializer(many=True)
    rejected = RejectionSerializer(many=True)

    class Meta:
        model = Upload
        fields = ("id", "team", "created_by", "created_at", "simulated", "job", "archives", "rejected")


class UploadViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """What each upload held, and which of its files were rejected."""

    queryset = Upload.objects.prefetch_related("archives__blob", "rejected")
    serializer_class = UploadSerializer
    filterset_fields = ("simulated",)

    @extend_schema(responses=binary("application/zip"))
    @action(detail=True, url_path="archives/<int:archive_id>.zip")
    def archive(self, request: Request, pk: int, archive_id: int) -> StreamingHttpResponse:
        """An archive, byte for byte as it was stored."""
        upload = self.get_object()
        archive = get_object_or_404(upload.archives, pk=archive_id)
        name, content = f"{archive.pk}.zip", blobs.stream(archive.blob)
        return self.export(upload, upload.team_id, name, content, "application/zip", simulated=upload.simulated)
