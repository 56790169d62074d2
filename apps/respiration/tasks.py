from apps.jobs.kinds import Progress, job
from apps.jobs.models import Queue
from apps.learning.services import TRAINERS
from apps.respiration.models import Comparison, ForecastModel, Session
from apps.respiration.services import forecasts, sessions, training


@job("respiration.read", Queue.ANALYSIS, sessions.RECORDERS)
def read(progress: Progress, session_id: int) -> str:
    return sessions.read(Session.objects.get(pk=session_id), progress)


@job("respiration.compare", Queue.ANALYSIS, sessions.RECORDERS)
def compare(progress: Progress, comparison_id: int) -> str:
    return forecasts.run(Comparison.objects.get(pk=comparison_id), progress)


@job("respiration.train", Queue.TRAINING, TRAINERS)
def train(progress: Progress, model_id: int) -> str:
    return training.train(ForecastModel.objects.get(pk=model_id), progress)
