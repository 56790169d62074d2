"""Which workers live. Each holds a lock and writes a heartbeat, so a killed one and a frozen one both show."""

import logging
import time
from collections.abc import Iterable
from datetime import timedelta

from django.db import connection
from django.db.models import QuerySet
from django.db.models.functions import Now

from apps.core.locks import Lock
from apps.jobs.models import Queue, Worker
from apps.jobs.recovery import sweep

logger = logging.getLogger(__name__)

SECONDS_BETWEEN_BEATS = 2
SILENCE = timedelta(seconds=30)


def living_workers() -> QuerySet[Worker]:
    return Worker.objects.filter(pk__in=Lock.WORKER.held_keys(), seen_at__gt=Now() - SILENCE).order_by("queue", "name")


def unserved_queues() -> list[str]:
    return sorted(set(Queue.values) - set(living_workers().values_list("queue", flat=True)))


def keep_watch(name: str, queues: Iterable[Queue]) -> None:
    while True:
        try:
            Worker.objects.filter(seen_at__lt=Now() - 10 * SILENCE).delete()
            rows = [Worker.objects.create(name=name, queue=queue) for queue in queues]
            for row in rows:
                Lock.WORKER.try_hold(row.pk)
            while Worker.objects.filter(pk__in=[row.pk for row in rows]).update(seen_at=Now()):
                for queue in queues:
                    sweep(queue)
                time.sleep(SECONDS_BETWEEN_BEATS)
        except Exception as error:
            logger.warning("Worker %s lost its heartbeat, and will try again: %s", name, error)
        connection.close()
        time.sleep(SECONDS_BETWEEN_BEATS)
