from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.models import Team
from apps.accounts.scoping import ScopedViewSet, VisibleField
from apps.core.exports import PDF_TYPE, XLSX_TYPE
from apps.core.fields import FiniteFloatField
from apps.core.schema import CSV, binary
from apps.jobs.api import AcceptedSerializer, accepted
from apps.triage.api.instruments import SpectrumFilesSerializer
from apps.triage.models import Incident, Instrument
from apps.triage.models.casualties import LONGEST_TAG
from apps.triage.services import incidents, reports


class IncidentSerializer(serializers.ModelSerializer):
    team = VisibleField(Team, required=False)
    threshold_gy = FiniteFloatField(min_value=0.1, max_value=20, default=2)

    class Meta:
        model = Incident
        fields = ("id", "name", "threshold_gy", "simulated", "team", "opened_to", "created_at")
        read_only_fields = ("opened_to",)


class IncidentChangeSerializer(IncidentSerializer):
    team = None  # type: ignore[assignment]

    class Meta:
        model = Incident
        fields = ("name", "threshold_gy", "opened_to")


class ChangedIncidentSerializer(IncidentSerializer):
    job = serializers.IntegerField(allow_null=True, help_text="The job that applies a new threshold, if any.")

    class Meta:
        model = Incident
        fields = (*IncidentSerializer.Meta.fields, "job")


class ScanUploadSerializer(SpectrumFilesSerializer):
    instrument = VisibleField(Instrument)
    casualty = serializers.CharField(max_length=LONGEST_TAG, required=False, help_text="The tag for every scan.")


class IncidentViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """Emergencies and drills."""

    queryset = Incident.objects.prefetch_related("opened_to")
    serializer_class = IncidentSerializer
    filterset_fields = ("name", "simulated")

    def create(self, request: Request) -> Response:
        incident = incidents.create_incident(self.user, **self.validated(IncidentSerializer))
        return Response(self.get_serializer(incident).data, 201)

    @extend_schema(request=IncidentChangeSerializer, responses=ChangedIncidentSerializer)
    def partial_update(self, request: Request, pk: int) -> Response:
        """Renames the incident, changes its threshold, or opens it to other teams."""
        incident = self.get_object()
        job = incidents.change_incident(self.user, incident, **self.validated(IncidentChangeSerializer, partial=True))
        return Response({**self.get_serializer(self.get_object()).data, "job": job and job.pk})

    @extend_schema(request=ScanUploadSerializer, responses={202: AcceptedSerializer})
    @action(detail=True, methods=["post"], parser_classes=[MultiPartParser])
    def uploads(self, request: Request, pk: int) -> Response:
        """Stores scans, and queues their analysis. `id` is the upload's."""
        incident = self.get_object()
        upload = incidents.upload_scans(self.user, incident, **self.validated(ScanUploadSerializer))
        return accepted(upload.pk, upload.job_id)

    @extend_schema(responses=CSV)
    @action(detail=True, url_path="report.csv")
    def report(self, request: Request, pk: int) -> StreamingHttpResponse:
        """A row for each casualty, worst first."""
        incident = self.get_object()
        rows = reports.casualty_rows(self.user, incident)
        return self.export_csv(incident, incident.team_id, "report", rows, simulated=incident.simulated)

    @extend_schema(responses=CSV)
    @action(detail=True, url_path="scans.csv")
    def scans(self, request: Request, pk: int) -> StreamingHttpResponse:
        """A row for each scan."""
        incident = self.get_object()
        rows = reports.scan_rows(incident)
        return self.export_csv(incident, incident.team_id, "scans", rows, simulated=incident.simulated)

    @extend_schema(responses=binary(XLSX_TYPE))
    @action(detail=True, url_path="report.xlsx")
    def xlsx(self, request: Request, pk: int) -> StreamingHttpResponse:
        """A summary with a chart, and a row for each casualty."""
        from apps.triage.documents.workbook import incident_workbook

        incident = self.get_object()
        content = incident_workbook(self.user, incident)
        return self.export(incident, incident.team_id, "report.xlsx", content, XLSX_TYPE, simulated=incident.simulated)

    @extend_schema(responses=binary(PDF_TYPE))
    @action(detail=True, url_path="report.pdf")
    def pdf(self, request: Request, pk: int) -> StreamingHttpResponse:
        """A summary with plots, and up to 1,000 casualties, worst first."""
        from apps.triage.documents.printed import incident_pdf

        incident = self.get_object()
        content = iter([incident_pdf(incident)])
        return self.export(incident, incident.team_id, "report.pdf", content, PDF_TYPE, simulated=incident.simulated)
