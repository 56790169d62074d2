from collections.abc import Iterator
from typing import Any

from django_filters import FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Team
from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.fields import IdFilter
from apps.imaging.models import PseudoCt
from apps.interop.dicom.models import Caller, Destination, Transfer
from apps.interop.dicom.services import peers, sending
from apps.jobs.api import AcceptedSerializer, accepted


class CallerSerializer(serializers.ModelSerializer):
    team = VisibleField(Team, required=False)
    filed_by = serializers.IntegerField(
        source="filed_by_id", required=False, help_text="The member in whose name images are added: you, unless given."
    )

    class Meta:
        model = Caller
        fields = ("id", "team", "name", "ae_title", "address", "filed_by")

    def get_unique_together_constraints(self, model: Any) -> Iterator[Any]:
        """The service checks the key, once it knows that an administrator asks."""
        return iter(())


class DestinationSerializer(serializers.ModelSerializer):
    team = VisibleField(Team, required=False)

    class Meta:
        model = Destination
        fields = ("id", "team", "name", "ae_title", "host", "port")


class TransferSerializer(serializers.ModelSerializer):
    pseudo_ct = VisibleField(PseudoCt)
    destination = VisibleField(Destination)

    class Meta:
        model = Transfer
        fields = ("id", "pseudo_ct", "destination", "job", "failed_attempts", "created_at", "delivered_at")
        read_only_fields = ("job", "failed_attempts", "delivered_at")


class PeerFilter(FilterSet):
    team = IdFilter()


class TransferFilter(FilterSet):
    pseudo_ct = IdFilter()
    destination = IdFilter()


class PeerViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    filterset_class = PeerFilter

    def destroy(self, request: Request, pk: int) -> Response:
        peers.remove(self.user, self.get_object())
        return Response(status=204)


class CallerViewSet(PeerViewSet):
    """Who may send images by C-STORE. For administrators."""

    queryset = Caller.objects.all()
    serializer_class = CallerSerializer

    def create(self, request: Request) -> Response:
        return Response(CallerSerializer(peers.add_caller(self.user, **self.validated(CallerSerializer))).data, 201)


class DestinationViewSet(PeerViewSet):
    """Where pseudo-CTs may be sent. Administrators change the list."""

    queryset = Destination.objects.all()
    serializer_class = DestinationSerializer

    def create(self, request: Request) -> Response:
        destination = peers.add_destination(self.user, **self.validated(DestinationSerializer))
        return Response(DestinationSerializer(destination).data, 201)


class TransferViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """Pseudo-CTs sent by C-STORE."""

    queryset = Transfer.objects.all()
    serializer_class = TransferSerializer
    filterset_class = TransferFilter

    @extend_schema(responses={202: AcceptedSerializer})
    def create(self, request: Request) -> Response:
        """Queues the sending. 409 unless the model is approved and any flags are signed for."""
        transfer = sending.start(self.user, **self.validated(TransferSerializer))
        return accepted(transfer.pk, transfer.job_id)
