"""A row of each kind that a route can name."""

import io
import zipfile

import numpy as np
import pytest
from django.utils import timezone

from apps.accounts.models import Role, User
from apps.accounts.services import enrolment, tokens
from apps.imaging.models import ImageUpload, PseudoCtModel
from apps.imaging.science.volume import Volume
from apps.imaging.services import volumes
from apps.interop.dicom.models import Caller, Destination, Transfer
from apps.interop.webhooks.services import create_webhook
from apps.jobs.models import Job
from apps.patients.services import create_patient
from apps.respiration.models import ForecastModel, Session
from apps.respiration.science.simulator import simulate
from apps.respiration.services import traces
from apps.triage.models import METHODS, Calibration, Casualty, Incident, Instrument, Scan, ScanUpload
from apps.triage.services.delivery import unpack
from apps.uploads import blobs, parts

# Every name that a sample holds contains this, so that a leak can be found in any answer.
PRIVATE = "private-sample"


@pytest.fixture
def one_of_everything(team):
    """Rows of `team`, by the part of an address that comes before their id. `members` holds every role."""
    team.name = f"{PRIVATE} team"
    team.save()
    user = User.objects.create_user(f"{PRIVATE}-user")
    enrolment.assign_roles(None, team, user, Role.values)
    owned = {"team": team, "created_by": user}

    patient = create_patient(user, identifier=f"{PRIVATE}-id", family_name=f"{PRIVATE} name")
    job = Job.objects.create(**owned, kind="triage.remeasure", title=f"{PRIVATE} job", page="/jobs/")
    instrument = Instrument.objects.create(team=team, name=f"{PRIVATE} instrument")
    calibration = Calibration.objects.create(
        **owned, instrument=instrument, job=job, kind="calibration", name=PRIVATE, version=1, method=METHODS[0][0]
    )
    incident = Incident.objects.create(team=team, name=f"{PRIVATE} incident")
    casualty = Casualty.objects.create(incident=incident, tag=f"{PRIVATE}-tag", patient=patient)
    upload = ScanUpload.objects.create(
        **owned, job=job, incident=incident, instrument=instrument, casualty_tag=casualty.tag, field_unit="mT"
    )
    archive = upload.archives.create(name=f"{PRIVATE}.zip", blob=blobs.store(_zipped_sweep()))
    [recording] = unpack(upload, casualty.tag).recordings[casualty.tag]
    scan = Scan.objects.create(
        casualty=casualty,
        upload=upload,
        file=recording.main.path,
        trace=0,
        source=recording.source(),
        digest=b"sample",
        measured_at=timezone.now(),
    )
    return (
        _breathing(owned, patient, job)
        | _imaging(owned, patient, job)
        | {
            "archives": archive,
            "calibrations": calibration,
            "casualties": casualty,
            "incidents": incident,
            "instruments": instrument,
            "jobs": job,
            "members": user,
            "models": calibration,
            "parts": parts.begin(user, f"{PRIVATE}.zip", 10),
            "patients": patient,
            "reference-checks": instrument.checks.create(upload=upload, limit=0.15),
            "scans": scan,
            "teams": team,
            "tokens": tokens.create_token(user, f"{PRIVATE} token")[0],
            "uploads": upload,
            "webhooks": create_webhook(user, f"http://127.0.0.1/{PRIVATE}"),
            "Patient": patient,
            "Observation": casualty,
            "DiagnosticReport": casualty,
        }
    )


def _breathing(owned, patient, job):
    session = Session.objects.create(**owned, patient=patient, name=PRIVATE, source="live", axis_count=1)
    traces.append(session, simulate(seed=0, seconds=10, rate_hz=10, axes=1))
    comparison = session.comparisons.create(fit_fraction=0.8, job=job)
    return {
        "respiratory-sessions": session,
        "forecast-comparisons": comparison,
        "forecasts": comparison.forecasts.create(method="svr", horizon_ms=300),
        "forecast-models": ForecastModel.objects.create(
            **owned, job=job, kind="forecastmodel", name=PRIVATE, version=1, method="svr"
        ),
    }


def _imaging(owned, patient, job):
    upload = ImageUpload.objects.create(**owned, job=job)
    volume = volumes.store(Volume(np.zeros((4, 4, 4), np.float32), np.eye(4)))
    series = upload.series.create(
        team=upload.team,
        patient=patient,
        modality="MR",
        description=PRIVATE,
        shape=[4] * 3,
        spacing_mm=[1] * 3,
        volume=volume,
    )
    model = PseudoCtModel.objects.create(**owned, job=job, kind="pseudoctmodel", name=PRIVATE, version=1, method="unet")
    pseudo_ct = series.pseudo_cts.create(team=upload.team, model=model, hu=volume, job=job)
    rows = {"image-uploads": upload, "image-series": series, "pseudo-ct-models": model, "pseudo-cts": pseudo_ct}
    return rows | _dicom(pseudo_ct, job)


def _dicom(pseudo_ct, job):
    peer = {"team": pseudo_ct.team, "name": PRIVATE, "ae_title": PRIVATE}
    destination = Destination.objects.create(**peer, host="127.0.0.1", port=104)
    return {
        "dicom-callers": Caller.objects.create(**peer, address="127.0.0.1", filed_by=job.created_by),
        "dicom-destinations": destination,
        "dicom-transfers": Transfer.objects.create(pseudo_ct=pseudo_ct, destination=destination, job=job),
    }


def _zipped_sweep():
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        archive.writestr(f"{PRIVATE}.csv", "".join(f"{330 + step / 50:.2f},{step % 7}\n" for step in range(256)))
    return packed
