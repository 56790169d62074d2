from apps.imaging.models import ImageUpload, PseudoCt, PseudoCtModel, Series, Validation
from apps.imaging.services import exchange, importing, synthesis, training
from apps.imaging.services.importing import IMPORTERS
from apps.jobs.kinds import Progress, job
from apps.jobs.models import Queue
from apps.learning.services import TRAINERS


@job("imaging.read", Queue.ANALYSIS, IMPORTERS)
def read(progress: Progress, upload_id: int) -> str:
    return importing.read(ImageUpload.objects.get(pk=upload_id), progress)


@job("imaging.synthesise", Queue.ANALYSIS, IMPORTERS)
def synthesise(progress: Progress, pseudo_ct_id: int) -> str:
    return synthesis.synthesise(PseudoCt.objects.get(pk=pseudo_ct_id), progress)


@job("imaging.compare", Queue.ANALYSIS, IMPORTERS)
def compare(progress: Progress, pseudo_ct_id: int, ct_id: int) -> str:
    return synthesis.compare(PseudoCt.objects.get(pk=pseudo_ct_id), Series.objects.get(pk=ct_id))


@job("imaging.import_model", Queue.ANALYSIS, TRAINERS)
def import_model(progress: Progress, model_id: int) -> str:
    return exchange.read_model(PseudoCtModel.objects.get(pk=model_id))


@job("imaging.train", Queue.TRAINING, TRAINERS)
def train(progress: Progress, model_id: int) -> str:
    return training.train(PseudoCtModel.objects.get(pk=model_id), progress)


@job("imaging.validate", Queue.TRAINING, TRAINERS)
def validate(progress: Progress, validation_id: int) -> str:
    return training.validate(Validation.objects.get(pk=validation_id), progress)
