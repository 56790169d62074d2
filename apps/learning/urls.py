from django.urls import path

from apps.core.routing import routes
from apps.learning import views
from apps.learning.api import TrainedModelViewSet

api = routes({"models": TrainedModelViewSet})
pages = [path("models/", views.models, name="models")]
