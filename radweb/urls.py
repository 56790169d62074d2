from django.urls import include, path
from django.views.generic import RedirectView

from apps.accounts import urls as accounts
from apps.core.api_reference import ReferenceView, SchemaView
from apps.imaging import urls as imaging
from apps.interop.dicom import urls as dicom
from apps.interop.fhir import urls as fhir
from apps.interop.webhooks import urls as webhooks
from apps.jobs import urls as jobs
from apps.learning import urls as learning
from apps.patients import urls as patients
from apps.respiration import urls as respiration
from apps.triage import urls as triage
from apps.uploads import urls as uploads

APPS = [accounts, jobs, uploads, learning, patients, triage, respiration, imaging, fhir, webhooks, dicom]

api = [
    path("schema/", SchemaView.as_view(), name="schema"),
    path("docs/", ReferenceView.as_view(), name="api-docs"),
    *(route for app in APPS for route in app.api),
]

urlpatterns = [
    path("", RedirectView.as_view(pattern_name="incidents"), name="home"),
    path("api/v1/", include(api)),
    *(route for app in APPS for route in app.pages),
]

handler400 = "apps.core.views.bad_request"
handler403 = "apps.core.views.forbidden"
handler404 = "apps.core.views.not_found"
handler500 = "apps.core.views.server_error"
