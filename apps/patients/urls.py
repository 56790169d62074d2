from django.urls import path

from apps.core.routing import routes
from apps.patients import views
from apps.patients.api import PatientViewSet

api = routes({"patients": PatientViewSet})

pages = [
    path("patients/", views.patient_list, name="patients"),
    path("patients/<int:pk>/", views.patient_detail, name="patient"),
]
