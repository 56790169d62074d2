import gc
from threading import Thread
from typing import Any

from celery import shared_task
from celery.signals import worker_process_init, worker_ready

from apps.jobs import runner, workers
from apps.jobs.models import Queue


@shared_task
def run_job(job_id: int) -> None:
    runner.run(job_id)


@shared_task
def help_job(job_id: int) -> None:
    runner.help_with(job_id)


@worker_process_init.connect
def collect_garbage_rarely(**_: Any) -> None:
    """At Python's usual pace, collections over an archive's many small tuples take a third of a bulk upload's time."""
    gc.freeze()
    gc.set_threshold(200_000, 20, 20)


@worker_ready.connect
def start_watch(sender: Any, **_: Any) -> None:
    queues = [queue for queue in Queue if queue.value in sender.app.amqp.queues.consume_from]
    Thread(target=workers.keep_watch, args=(sender.hostname, queues), daemon=True).start()
