from apps.triage.models.casualties import (
    DECISIONS,
    FINDING_FIELDS,
    Casualty,
    Caution,
    Circumstance,
    Incident,
    Result,
    Review,
)
from apps.triage.models.instruments import METHODS, Calibration, Instrument, ReferenceCheck
from apps.triage.models.records import Event, Misfiling
from apps.triage.models.scans import LABELS, Batch, Half, Scan, ScanUpload

__all__ = [
    "DECISIONS",
    "FINDING_FIELDS",
    "LABELS",
    "METHODS",
    "Batch",
    "Calibration",
    "Casualty",
    "Caution",
    "Circumstance",
    "Event",
    "Half",
    "Incident",
    "Instrument",
    "Misfiling",
    "ReferenceCheck",
    "Result",
    "Review",
    "Scan",
    "ScanUpload",
]
