from django.urls import path

from apps.core.routing import routes
from apps.jobs import views
from apps.jobs.api import JobViewSet
from apps.jobs.metrics_api import MetricsView

api = [*routes({"jobs": JobViewSet}), path("metrics/", MetricsView.as_view(), name="metrics")]
pages = [path("jobs/", views.jobs, name="jobs"), path("healthz", views.health, name="health")]
