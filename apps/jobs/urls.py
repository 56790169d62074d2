from django.urls import path

from apps.core.api import routes
from apps.jobs import views
from apps.jobs.api import JobViewSet

api = routes({"jobs": JobViewSet})
pages = [path("jobs/", views.jobs, name="jobs"), path("healthz", views.health, name="health")]
