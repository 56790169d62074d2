"""The Celery application. A message only wakes a worker: the job's row holds its state and result."""

import os
import warnings

from celery import Celery
from celery.signals import setup_logging

from radweb.home import DATABASE_BROKER, broker_url

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "radweb.settings")
# The danger that this warns of is a pickled message, and only JSON is accepted.
warnings.filterwarnings("ignore", "You're running the worker with superuser privileges")

app = Celery("radweb", broker=broker_url())
app.conf.update(
    accept_content=["json"],
    task_serializer="json",
    task_ignore_result=True,
    task_acks_late=True,
    task_default_queue="triage",
    worker_prefetch_multiplier=1,
    worker_enable_remote_control=False,
    broker_connection_retry_on_startup=True,
    broker_connection_max_retries=None,
)
if broker_url() == DATABASE_BROKER:
    app.conf.broker_transport = "radweb.local.broker:DatabaseTransport"
app.set_default()
app.autodiscover_tasks()


@setup_logging.connect
def keep_djangos_logging(**_: object) -> None:
    """With a receiver here, Celery installs no handlers of its own, which would log the values in errors."""
