from django.urls import path

from apps.core.api import routes
from apps.uploads import views
from apps.uploads.api import UploadViewSet

api = routes({"uploads": UploadViewSet})
pages = [path("uploads/<int:pk>/", views.upload, name="upload")]
