from django.core.exceptions import PermissionDenied
from django.http import HttpResponse
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest
from rest_framework.request import Request
from rest_framework.views import APIView

from apps.accounts.models import User
from apps.jobs.metrics import JobCollector


class MetricsView(APIView):
    @extend_schema(responses={(200, "text/plain"): OpenApiTypes.STR})
    def get(self, request: Request) -> HttpResponse:
        """Queue depth, job times and failures of the whole installation, for Prometheus. For administrators."""
        if not (isinstance(request.user, User) and request.user.is_administrator):
            raise PermissionDenied("This needs the role of administrator.")
        return HttpResponse(generate_latest(JobCollector()), content_type=CONTENT_TYPE_PLAIN_0_0_4)
