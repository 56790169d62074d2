from django.urls import path

from apps.core.routing import routes
from apps.triage.api.casualties import CasualtyViewSet
from apps.triage.api.casualty_reports import CasualtyReportViewSet
from apps.triage.api.incidents import IncidentViewSet
from apps.triage.api.instruments import CalibrationViewSet, InstrumentViewSet, ReferenceCheckViewSet
from apps.triage.api.reception import ReceptionViewSet
from apps.triage.api.review import CasualtyReviewViewSet, IncidentReviewViewSet
from apps.triage.api.scans import ScanViewSet
from apps.triage.api.tags import TagViewSet
from apps.triage.api.tooth_volumes import ToothVolumeViewSet
from apps.triage.views import casualties, incidents, instruments, labels, reception, review, station

api = routes(
    {
        "instruments": InstrumentViewSet,
        "reference-checks": ReferenceCheckViewSet,
        "calibrations": CalibrationViewSet,
        "incidents": IncidentViewSet,
        "casualties": CasualtyViewSet,
        "scans": ScanViewSet,
    }
)
api += routes({"casualties": ToothVolumeViewSet})
api += routes({"casualties": CasualtyReportViewSet, "incidents": ReceptionViewSet})
api += routes({"casualties": CasualtyReviewViewSet, "incidents": IncidentReviewViewSet})
api += routes({"casualties": TagViewSet})
pages = [
    path("instruments/", instruments.instruments, name="instruments"),
    path("instruments/<int:pk>/", instruments.instrument, name="instrument"),
    path("calibrations/<int:pk>/", instruments.calibration, name="calibration"),
    path("calibrations/<int:pk>/labels/", labels.review, name="calibration-labels"),
    path("incidents/", incidents.incidents, name="incidents"),
    path("incidents/<int:pk>/", incidents.incident, name="incident"),
    path("incidents/<int:pk>/reception/", reception.reception, name="reception"),
    path("incidents/<int:pk>/station/", station.station, name="station"),
    path("incidents/<int:pk>/review/", review.review, name="review"),
    path("casualties/<int:pk>/", casualties.casualty, name="casualty"),
]
