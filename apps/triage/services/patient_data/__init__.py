"""A patient's casualties, in an export, a merge and an erasure."""

from apps.triage.services.patient_data.erasing import erase, jobs
from apps.triage.services.patient_data.records import export, move

__all__ = ["erase", "export", "jobs", "move"]
