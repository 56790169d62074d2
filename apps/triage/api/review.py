from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet
from apps.triage.api.casualties import CasualtyRoutes, SeenSerializer
from apps.triage.models import DECISIONS, Incident
from apps.triage.services import review


class OverrideSerializer(SeenSerializer):
    decision = serializers.ChoiceField(DECISIONS)
    reason = serializers.CharField(max_length=1000)


class AcknowledgementSerializer(SeenSerializer):
    note = serializers.CharField(max_length=1000, required=False, allow_blank=True)


class SignedSerializer(serializers.Serializer):
    signed = serializers.IntegerField()
    left = serializers.IntegerField(help_text="Measured results that are still unsigned.")


class CasualtyReviewViewSet(CasualtyRoutes):
    @extend_schema(request=OverrideSerializer)
    @action(detail=True, methods=["post"])
    def override(self, request: Request, pk: int) -> Response:
        """Replaces `decision`. `computed_decision` keeps the original."""
        return self.act(review.override, OverrideSerializer)

    @extend_schema(request=SeenSerializer)
    @action(detail=True, methods=["post"], url_path="withdraw-override")
    def withdraw_override(self, request: Request, pk: int) -> Response:
        """Returns to the computed decision."""
        return self.act(review.withdraw_override, SeenSerializer)

    @extend_schema(request=SeenSerializer)
    @action(detail=True, methods=["post"], url_path="sign-off")
    def sign_off(self, request: Request, pk: int) -> Response:
        """Signs off the present result. If it changes, it returns for review."""
        return self.act(review.sign_off, SeenSerializer)

    @extend_schema(request=AcknowledgementSerializer)
    @action(detail=True, methods=["post"], url_path="acknowledge-recall")
    def acknowledge_recall(self, request: Request, pk: int) -> Response:
        """Takes the casualty off the recall list."""
        return self.act(review.acknowledge_recall, AcknowledgementSerializer)


class IncidentReviewViewSet(ScopedViewSet):
    queryset = Incident.objects.all()
    serializer_class = SignedSerializer

    @extend_schema(request=SeenSerializer)
    @action(detail=True, methods=["post"], url_path="sign-off")
    def sign_off(self, request: Request, pk: int) -> Response:
        """Signs off every measured result that is unsigned, except those that have changed since `seen`."""
        incident = self.get_object()
        signed = review.sign_off_all(self.user, incident, **self.validated(SeenSerializer))
        return Response({"signed": signed, "left": review.unsigned(incident).count()})
