from apps.triage.models.casualties import DECISIONS, FINDING_FIELDS, Casualty, Caution, Incident, Result
from apps.triage.models.instruments import METHODS, Calibration, Instrument
from apps.triage.models.scans import LABELS, Scan, ScanUpload

__all__ = [
    "DECISIONS",
    "FINDING_FIELDS",
    "LABELS",
    "METHODS",
    "Calibration",
    "Casualty",
    "Caution",
    "Incident",
    "Instrument",
    "Result",
    "Scan",
    "ScanUpload",
]
