from django.http import StreamingHttpResponse
from django_filters import FilterSet
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.fields import FiniteFloatField, IdFilter
from apps.core.schema import CSV
from apps.jobs.api import AcceptedSerializer, accepted
from apps.patients.models import Patient
from apps.respiration.models import Session
from apps.respiration.services import sessions, traces
from apps.uploads.api import FilesSerializer


class SessionSerializer(serializers.ModelSerializer):
    class Meta:
        model = Session
        fields = (
            *("id", "patient", "team", "name", "source", "simulated", "upload", "options", "job"),
            *("axis_count", "summary", "notes", "created_by", "created_at"),
        )


class ReadingOptionsSerializer(serializers.Serializer):
    unit = serializers.ChoiceField(["mm", "cm"], required=False)
    axes = serializers.CharField(max_length=500, required=False, help_text="The columns, such as `time,lr,si,ap`.")
    rate_hz = FiniteFloatField(min_value=1, max_value=1000, required=False, help_text="For a file without times.")
    mm_per_pixel = FiniteFloatField(min_value=0.001, max_value=100, required=False, help_text="For a video.")


class NewSessionSerializer(FilesSerializer, ReadingOptionsSerializer):
    patient = VisibleField(Patient)
    name = serializers.CharField(max_length=255, required=False)
    simulated = serializers.BooleanField(default=False)


class SessionFilter(FilterSet):
    patient = IdFilter()

    class Meta:
        model = Session
        fields = ("source", "simulated", "name")


class SessionViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """Recordings of breathing motion."""

    queryset = Session.objects.all()
    serializer_class = SessionSerializer
    filterset_class = SessionFilter

    @extend_schema(request={"multipart/form-data": NewSessionSerializer}, responses={202: AcceptedSerializer})
    def create(self, request: Request) -> Response:
        """Reads one table, VXP file or video. If it is ambiguous, the job fails and names the fields to give."""
        session = sessions.import_session(self.user, **self.validated(NewSessionSerializer))
        return accepted(session.pk, session.job_id)

    @extend_schema(request=ReadingOptionsSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"])
    def reread(self, request: Request, pk: int) -> Response:
        """Reads the stored file again, with these fields added."""
        session = self.get_object()
        return accepted(pk, sessions.read_again(self.user, session, **self.validated(ReadingOptionsSerializer)).job_id)

    @extend_schema(responses=CSV)
    @action(detail=True, url_path="trace.csv")
    def trace(self, request: Request, pk: int) -> StreamingHttpResponse:
        """`time_s` from 0, then `si_mm,ap_mm,lr_mm` or `amplitude`."""
        session = self.get_object()
        return self.export_csv(session, session.team_id, "trace", traces.table(session), simulated=session.simulated)
