from django.urls import path

from apps.core.api import routes
from apps.triage.api.casualties import CasualtyViewSet
from apps.triage.api.casualty_reports import CasualtyReportViewSet
from apps.triage.api.incidents import IncidentViewSet
from apps.triage.api.instruments import CalibrationViewSet, InstrumentViewSet
from apps.triage.api.scans import ScanViewSet
from apps.triage.api.tooth_volumes import ToothVolumeViewSet
from apps.triage.views import casualties, incidents, instruments

api = routes(
    {
        "instruments": InstrumentViewSet,
        "calibrations": CalibrationViewSet,
        "incidents": IncidentViewSet,
        "casualties": CasualtyViewSet,
        "scans": ScanViewSet,
    }
)
api += routes({"casualties": ToothVolumeViewSet})
api += routes({"casualties": CasualtyReportViewSet})
pages = [
    path("instruments/", instruments.instruments, name="instruments"),
    path("instruments/<int:pk>/", instruments.instrument, name="instrument"),
    path("calibrations/<int:pk>/", instruments.calibration, name="calibration"),
    path("incidents/", incidents.incidents, name="incidents"),
    path("incidents/<int:pk>/", incidents.incident, name="incident"),
    path("casualties/<int:pk>/", casualties.casualty, name="casualty"),
]
