"""Small series, a pseudo-CT, and the clock of postponed jobs."""

import io

import numpy as np
import pydicom
from django.utils import timezone

from apps.imaging.models import PseudoCtModel, Series
from apps.imaging.science.volume import Volume
from apps.imaging.services import volumes
from apps.jobs.models import Job, Queue
from apps.jobs.recovery import sweep
from apps.learning.models import ModelState
from tests.imaging.dicom_files import mr_series
from tests.jobs.running import run_queued_jobs

VOLUME = Volume(np.arange(8 * 8 * 6, dtype=np.float32).reshape(8, 8, 6), np.diag([2.0, 2, 2, 1]))


def slices(**attributes):
    return list(mr_series(VOLUME, **attributes).values())


def dataset_of(content):
    return pydicom.dcmread(io.BytesIO(content))


def stow(client, files, route="/dicomweb/studies"):
    body = b"".join(b"--cut\r\nContent-Type: application/dicom\r\n\r\n%b\r\n" % content for content in files)
    return client.generic("POST", route, body + b"--cut--", 'multipart/related; type="application/dicom"; boundary=cut')


def run_postponed_jobs():
    Job.objects.exclude(postponed_until=None).update(postponed_until=timezone.now().replace(year=2000, day=1))
    sweep(Queue.ANALYSIS)
    run_queued_jobs()


def stored_series():
    run_queued_jobs()
    return list(Series.objects.order_by("pk"))


def voxels_of(series):
    return volumes.load(series.volume).voxels


def pseudo_ct_of(series):
    """One that is fit for planning, and whose HU are the MR's values."""
    model = PseudoCtModel.objects.create(
        team=series.team,
        created_by=series.upload.created_by,
        kind="pseudoctmodel",
        name="Heads",
        version=1,
        method="unet",
        state=ModelState.APPROVED,
    )
    return series.pseudo_cts.create(team=series.team, model=model, hu=series.volume)
