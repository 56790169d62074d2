from apps.triage.models.casualties import DECISIONS, FINDING_FIELDS, Casualty, Incident, Result
from apps.triage.models.instruments import METHODS, Calibration, Instrument
from apps.triage.models.scans import LABELS, Scan, ScanUpload

__all__ = [
    "DECISIONS",
    "FINDING_FIELDS",
    "LABELS",
    "METHODS",
    "Calibration",
    "Casualty",
    "Incident",
    "Instrument",
    "Result",
    "Scan",
    "ScanUpload",
]
