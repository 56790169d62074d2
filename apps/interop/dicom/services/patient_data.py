"""A patient's images that are received but not yet read. Only an erasure has to reach them."""

import io
from collections.abc import Iterator

from django.db.models import QuerySet

from apps.accounts.models import User
from apps.interop.dicom.models import Arrival
from apps.jobs.models import Job
from apps.patients.mentions import Mentions
from apps.patients.models import Patient
from apps.patients.packing import Entry


def export(user: User, patient: Patient) -> Iterator[Entry]:
    """Waiting images are filed under nobody, so there are none to export or move."""
    return iter(())


def move(gone: Patient, kept: Patient) -> None:
    pass


def jobs(patient: Patient) -> QuerySet[Job]:
    return Job.objects.filter(team=patient.team_id, kind="dicom.assemble")


def erase(patient: Patient, mentions: Mentions) -> set[int]:
    """Runs after imaging's, which leaves the arrivals of the patient's series without an upload."""
    arrivals = Arrival.objects.filter(team=patient.team_id)
    waiting = arrivals.filter(images__isnull=False).distinct()
    theirs = [arrival.pk for arrival in waiting if _bears_key_of(patient, arrival)]
    for unwanted in (arrivals.filter(pk__in=theirs), arrivals.filter(upload=None, images=None)):
        unwanted.delete()
    return set()


def _bears_key_of(patient: Patient, arrival: Arrival) -> bool:
    from pydicom import dcmread

    from apps.imaging.science.formats.dicom_header import text

    dataset = dcmread(io.BytesIO(arrival.images.earliest("pk").content), stop_before_pixels=True)
    issuers = {text(dataset, "IssuerOfPatientID"), patient.issuer} - {""}
    return text(dataset, "PatientID") == patient.identifier and len(issuers) < 2
