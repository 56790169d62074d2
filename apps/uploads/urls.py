from django.urls import path

from apps.core.routing import routes
from apps.uploads import views
from apps.uploads.api import PartViewSet, UploadViewSet

api = routes({"parts": PartViewSet, "uploads": UploadViewSet})
pages = [path("uploads/<int:pk>/", views.upload, name="upload")]
