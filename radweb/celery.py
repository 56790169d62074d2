"""The Celery application. A message only wakes a worker: the job's row holds its state and result."""

import os

from celery import Celery

from radweb.home import DATABASE_BROKER, broker_url

os.environ.setdefault("DJANGO_SETTINGS_MODULE", "radweb.settings")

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
    app.conf.update(
        broker_transport="radweb.local.broker:DatabaseTransport",
        broker_transport_options={"init_extension": False, "wait_time_seconds": 0, "polling_interval": 0.05},
    )
app.set_default()
app.autodiscover_tasks()
