from threading import Thread
from typing import Any

from celery.signals import worker_ready

from apps.interop.webhooks import sender


@worker_ready.connect
def start_sender(**_: Any) -> None:
    """On a thread of its own, a slow receiver delays neither a job nor the worker's heartbeat."""
    Thread(target=sender.keep_sending, daemon=True).start()
