"""What it means when scans arrive that are on file already: a repeat, or a correction of how they were sent."""

from apps.jobs.models import JobState
from apps.triage.models import ScanUpload
from apps.triage.science.vocabulary import Label
from apps.triage.services.findings import Measured


def is_repeat(upload: ScanUpload) -> bool:
    """Whether these very files were sent in this very way before. Then they must undo nothing that followed."""
    alike = ScanUpload.objects.filter(
        incident=upload.incident_id, casualty_tag=upload.casualty_tag, pk__lt=upload.pk, **_choices(upload)
    ).exclude(job__state__in=[JobState.FAILED, JobState.CANCELLED])
    return all(alike.filter(archives__blob=archive.blob_id).exists() for archive in upload.archives.all())


def corrects(upload: ScanUpload, earlier: ScanUpload) -> bool:
    return earlier.pk < upload.pk and _choices(earlier) != _choices(upload)


def is_better(scan: Measured, earlier: Measured) -> bool:
    return not earlier.label or (scan.label == Label.VALID and scan.features != earlier.features)


def _choices(upload: ScanUpload) -> dict[str, object]:
    return {name: getattr(upload, name) for name in ("instrument_id", "field_unit", "frequency_ghz")}
