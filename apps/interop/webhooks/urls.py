from django.urls import path

from apps.core.routing import routes
from apps.interop.webhooks import views
from apps.interop.webhooks.api import WebhookViewSet

api = routes({"webhooks": WebhookViewSet})

pages = [
    path("teams/<int:pk>/webhooks/", views.webhook_list, name="webhooks"),
    path("teams/webhooks/<int:pk>/", views.webhook_detail, name="webhook"),
]
