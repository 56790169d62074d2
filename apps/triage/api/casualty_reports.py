from django.http import StreamingHttpResponse
from drf_spectacular.utils import extend_schema
from rest_framework.decorators import action
from rest_framework.request import Request

from apps.accounts.scoping import ScopedViewSet
from apps.core.exports import PDF_TYPE
from apps.core.schema import binary
from apps.triage.models import Casualty


class CasualtyReportViewSet(ScopedViewSet):
    queryset = Casualty.objects.select_related("incident", "signed_by")

    @extend_schema(responses=binary(PDF_TYPE))
    @action(detail=True, url_path="report.pdf")
    def pdf(self, request: Request, pk: int) -> StreamingHttpResponse:
        """One page: the result, its spectrum, and how it was found."""
        from apps.triage.documents.printed import casualty_pdf

        casualty = self.get_object()
        incident, content = casualty.incident, iter([casualty_pdf(casualty)])
        return self.export(casualty, incident.team_id, "report.pdf", content, PDF_TYPE, simulated=incident.simulated)
