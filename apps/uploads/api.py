from django.http import StreamingHttpResponse
from django.shortcuts import get_object_or_404
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request

from apps.accounts.scoping import ScopedViewSet
from apps.core.schema import binary
from apps.uploads import blobs
from apps.uploads.models import Archive, Rejection, Upload


class FilesSerializer(serializers.Serializer):
    files = serializers.ListField(child=serializers.FileField(allow_empty_file=True), allow_empty=False)
    paths = serializers.ListField(
        child=serializers.CharField(max_length=1000),
        default=list,
        help_text="For each file, in order, its path within a folder.",
    )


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
