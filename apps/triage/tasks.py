from apps.jobs.kinds import Progress, job
from apps.jobs.models import Queue
from apps.learning.services import TRAINERS
from apps.triage.models import Calibration, ScanUpload
from apps.triage.services import ingest, updating
from apps.triage.services.incidents import LEADERS, UPLOADERS


def _take_batch(upload_id: int) -> bool:
    return ingest.take_batch(ScanUpload.objects.get(pk=upload_id))


@job("triage.ingest", Queue.TRIAGE, UPLOADERS)
@job("triage.ingest_bulk", Queue.BULK, UPLOADERS, share=_take_batch)
def read_upload(progress: Progress, upload_id: int) -> str:
    return ingest.ingest(ScanUpload.objects.get(pk=upload_id), progress)


@job("triage.remeasure", Queue.BULK, TRAINERS, cancellable=False)
def remeasure(progress: Progress, instrument_id: int) -> str:
    return updating.apply_calibrations(instrument_id, progress)


@job("triage.rethreshold", Queue.BULK, LEADERS, cancellable=False)
def rethreshold(progress: Progress, incident_id: int) -> str:
    return updating.apply_threshold(incident_id, progress)


@job("triage.calibrate", Queue.TRAINING, TRAINERS)
def calibrate(progress: Progress, model_id: int) -> str:
    # Imported here so that only the training worker loads torch.
    from apps.triage.services.training import train

    calibration = Calibration.objects.get(pk=model_id)
    if calibration.is_trained:
        return "Already trained."
    return train(calibration, progress)
