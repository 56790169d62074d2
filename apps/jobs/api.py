from drf_spectacular.utils import extend_schema
from rest_framework import mixins, serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from apps.accounts.scoping import ScopedViewSet
from apps.jobs import services
from apps.jobs.models import Job


class JobErrorSerializer(serializers.Serializer):
    code = serializers.ChoiceField(["refused", "crashed", "interrupted"])
    detail = serializers.CharField()
    needs = serializers.ListField(child=serializers.CharField(), help_text="The fields that would settle the input.")


class JobSerializer(serializers.ModelSerializer):
    error = JobErrorSerializer(allow_null=True)

    class Meta:
        model = Job
        exclude = ("arguments", "announced_at")


class AcceptedSerializer(serializers.Serializer):
    id = serializers.IntegerField()
    job = serializers.IntegerField(help_text="When this job has succeeded, all results can be read.")


def accepted(row_id: int, job_id: int | None) -> Response:
    return Response({"id": row_id, "job": job_id}, 202)


class JobViewSet(mixins.ListModelMixin, mixins.RetrieveModelMixin, ScopedViewSet):
    """Background work."""

    queryset = Job.objects.all()
    serializer_class = JobSerializer
    filterset_fields = ("state", "kind")

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def cancel(self, request: Request, pk: int) -> Response:
        """Stops the job at its next step. What it has already stored stays."""
        return Response(JobSerializer(services.cancel(self.user, self.get_object())).data)

    @extend_schema(request=None)
    @action(detail=True, methods=["post"])
    def retry(self, request: Request, pk: int) -> Response:
        """Queues a failed or cancelled job again."""
        return Response(JobSerializer(services.retry(self.user, self.get_object())).data)
