from apps.imaging.services.importing import IMPORTERS
from apps.interop.dicom.services import assembling, sending
from apps.jobs.kinds import Progress, job
from apps.jobs.models import Queue


@job("dicom.assemble", Queue.ANALYSIS, IMPORTERS, cancellable=False)
def assemble(progress: Progress, arrival_id: int) -> str:
    return assembling.assemble(arrival_id)


@job("dicom.send", Queue.ANALYSIS, sending.SENDERS)
def send(progress: Progress, transfer_id: int) -> str:
    return sending.send(transfer_id, progress)
