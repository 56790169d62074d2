from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.triage.api.casualties import CasualtyRoutes
from apps.triage.models.casualties import LONGEST_TAG
from apps.triage.services import tags


class TagCorrectionSerializer(serializers.Serializer):
    tag = serializers.CharField(max_length=LONGEST_TAG)


class MergeSerializer(serializers.Serializer):
    into = serializers.CharField(max_length=LONGEST_TAG, help_text="The tag that remains.")


class ScanMoveSerializer(serializers.Serializer):
    upload = serializers.IntegerField(min_value=1)
    to = serializers.CharField(
        max_length=LONGEST_TAG, required=False, allow_blank=True, help_text="A tag. Without it, they become nobody's."
    )


class TagViewSet(CasualtyRoutes):
    @extend_schema(request=TagCorrectionSerializer)
    @action(detail=True, methods=["post"], url_path="correct-tag")
    def correct_tag(self, request: Request, pk: int) -> Response:
        """Gives the casualty a tag that nobody else has."""
        return self.act(tags.correct_tag, TagCorrectionSerializer)

    @extend_schema(request=MergeSerializer)
    @action(detail=True, methods=["post"])
    def merge(self, request: Request, pk: int) -> Response:
        """Merges this casualty into another, and answers with that one."""
        return self.act(tags.merge, MergeSerializer)

    @extend_schema(request=ScanMoveSerializer)
    @action(detail=True, methods=["post"], url_path="move-scans")
    def move_scans(self, request: Request, pk: int) -> Response:
        """Takes one upload's scans from this casualty."""
        return self.act(tags.move_scans, ScanMoveSerializer)
