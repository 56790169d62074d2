from typing import Any

from apps.jobs.kinds import Progress, job
from apps.jobs.models import Queue
from apps.learning.services import TRAINERS
from apps.triage.models import Calibration, ReferenceCheck, ScanUpload
from apps.triage.services import ingest, references, rosters, updating
from apps.triage.services.incidents import LEADERS, REGISTRARS, UPLOADERS
from apps.uploads.models import Upload


def _take_batch(upload_id: int) -> bool:
    return ingest.take_batch(ScanUpload.objects.get(pk=upload_id))


@job("triage.ingest", Queue.TRIAGE, UPLOADERS)
@job("triage.ingest_bulk", Queue.BULK, UPLOADERS, share=_take_batch)
def read_upload(progress: Progress, upload_id: int) -> str:
    return ingest.ingest(ScanUpload.objects.get(pk=upload_id), progress)


@job("triage.roster", Queue.TRIAGE, REGISTRARS)
@job("triage.roster_bulk", Queue.BULK, REGISTRARS)
def read_roster(progress: Progress, upload_id: int, incident_id: int) -> str:
    return rosters.import_roster(Upload.objects.get(pk=upload_id), incident_id, progress)


@job("triage.remeasure", Queue.BULK, TRAINERS, cancellable=False)
def remeasure(progress: Progress, instrument_id: int) -> str:
    return updating.apply_calibrations(instrument_id, progress)


@job("triage.rethreshold", Queue.BULK, LEADERS, cancellable=False)
def rethreshold(progress: Progress, incident_id: int) -> str:
    return updating.apply_threshold(incident_id, progress)


@job("triage.check_reference", Queue.TRIAGE, UPLOADERS, cancellable=False)
def check_reference(progress: Progress, check_id: int, settings: dict[str, Any]) -> str:
    return references.run_check(ReferenceCheck.objects.get(pk=check_id), settings, progress)


@job("triage.redrift", Queue.TRIAGE, TRAINERS, cancellable=False)
def redrift(progress: Progress, instrument_id: int) -> str:
    return updating.apply_drift(instrument_id, progress)


@job("triage.calibrate", Queue.TRAINING, TRAINERS)
def calibrate(progress: Progress, model_id: int) -> str:
    # Imported here so that only the training worker loads torch.
    from apps.triage.services.training import train

    calibration = Calibration.objects.get(pk=model_id)
    if calibration.is_trained:
        return "Already trained."
    return train(calibration, progress)
