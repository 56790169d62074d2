from django.urls import path

from apps.core.routing import routes
from apps.interop.dicom import views
from apps.interop.dicom.api import CallerViewSet, DestinationViewSet, TransferViewSet
from apps.interop.dicom.stow import StoreView

api = routes(
    {"dicom-callers": CallerViewSet, "dicom-destinations": DestinationViewSet, "dicom-transfers": TransferViewSet}
)
pages = [
    path("teams/<int:pk>/dicom/", views.network, name="dicom-network"),
    path("dicomweb/studies", StoreView.as_view()),
    path("dicomweb/studies/<str:study_uid>", StoreView.as_view()),
]
