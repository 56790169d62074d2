from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Team
from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.interop.webhooks import services
from apps.interop.webhooks.models import Delivery, Webhook


class WebhookSerializer(serializers.ModelSerializer[Webhook]):
    team = VisibleField(Team, required=False)
    # Declared, because a model's boolean that a form leaves out is taken for false.
    jobs = serializers.BooleanField(default=True, help_text="Report each finished job.")
    decisions = serializers.BooleanField(default=True, help_text="Report each change of a decision.")

    class Meta:
        model = Webhook
        fields: tuple[str, ...] = ("id", "team", "url", "jobs", "decisions", "drills", "created_at")


class NewWebhookSerializer(WebhookSerializer):
    class Meta(WebhookSerializer.Meta):
        fields = (*WebhookSerializer.Meta.fields, "secret")


class WebhookDeliverySerializer(serializers.ModelSerializer[Delivery]):
    state = serializers.CharField(help_text="`pending`, `delivered` or `failed`.")

    class Meta:
        model = Delivery
        exclude = ("webhook",)


class WebhookViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """The webhooks of the teams that you administer."""

    queryset = Webhook.objects.all()
    serializer_class = WebhookSerializer
    filterset_fields = ("url",)

    @extend_schema(responses={201: NewWebhookSerializer})
    def create(self, request: Request) -> Response:
        """Only this answer holds the `secret` that signs the messages."""
        webhook = services.create_webhook(self.user, **self.validated(WebhookSerializer))
        return Response(NewWebhookSerializer(webhook).data, 201)

    def destroy(self, request: Request, pk: int) -> Response:
        """Remove a webhook, with its log and whatever it has not yet sent."""
        services.remove_webhook(self.user, self.get_object())
        return Response(status=204)

    @extend_schema(responses=WebhookDeliverySerializer(many=True), filters=False)
    @action(detail=True)
    def deliveries(self, request: Request, pk: int) -> Response:
        """The delivery log, oldest first."""
        page = self.paginate_queryset(self.get_object().deliveries.all())
        return self.get_paginated_response(WebhookDeliverySerializer(page, many=True).data)

    @extend_schema(request=None, responses={201: WebhookDeliverySerializer})
    @action(["POST"], detail=True)
    def ping(self, request: Request, pk: int) -> Response:
        """Queue a test message."""
        return Response(WebhookDeliverySerializer(services.ping(self.user, self.get_object())).data, 201)

    @extend_schema(request=None, responses={204: None})
    @action(["POST"], detail=True)
    def resend(self, request: Request, pk: int) -> Response:
        """Try again now all that has not been delivered."""
        services.resend(self.user, self.get_object())
        return Response(status=204)
