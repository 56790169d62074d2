"""Prometheus metrics. They come from the job table, so every web process gives the same answer."""

from collections import Counter
from collections.abc import Iterator
from datetime import timedelta

from django.db.models import Count, F, Min, Q, Sum
from django.utils import timezone
from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.registry import Collector

from apps.jobs.kinds import KINDS
from apps.jobs.models import Job, JobState, Queue
from apps.jobs.workers import living_workers

BUCKET_SECONDS = (0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300, 1800, 7200)


class JobCollector(Collector):
    def collect(self) -> Iterator[Metric]:
        yield from _queues()
        yield _failures()
        yield _times("radweb_job_wait_seconds", "From a job's creation to its last start.", "created_at", "started_at")
        yield _times("radweb_job_duration_seconds", "From a job's start to its success.", "started_at", "finished_at")


def _queues() -> Iterator[Metric]:
    depth = GaugeMetricFamily("radweb_queue_depth", "Jobs that wait.", labels=["queue"])
    running = GaugeMetricFamily("radweb_jobs_running", "Jobs that run.", labels=["queue"])
    age = GaugeMetricFamily("radweb_queue_oldest_seconds", "The age of the oldest job that waits.", labels=["queue"])
    workers = GaugeMetricFamily("radweb_workers", "Workers that answer.", labels=["queue"])
    living = Counter(living_workers().values_list("queue", flat=True))
    for queue in Queue.values:
        jobs = Job.objects.filter(kind__in=[name for name, kind in KINDS.items() if kind.queue == queue])
        waiting = jobs.filter(state=JobState.QUEUED).aggregate(count=Count("pk"), since=Min("created_at"))
        depth.add_metric([queue], waiting["count"])
        age.add_metric([queue], (timezone.now() - waiting["since"]).total_seconds() if waiting["since"] else 0)
        running.add_metric([queue], jobs.filter(state=JobState.RUNNING).count())
        workers.add_metric([queue], living[queue])
    yield from (depth, running, age, workers)


def _failures() -> Metric:
    # Not a counter: a retry takes a job out again.
    failures = GaugeMetricFamily("radweb_jobs_failed", "Failed jobs not yet retried.", labels=["kind", "code"])
    failed = Job.objects.filter(state=JobState.FAILED).values_list("kind", "error__code")
    for kind, code, count in failed.annotate(count=Count("pk")):
        failures.add_metric([kind, str(code)], count)
    return failures


def _times(name: str, description: str, start: str, end: str) -> Metric:
    histogram = HistogramMetricFamily(name, description, labels=["kind"])
    succeeded = Job.objects.filter(state=JobState.SUCCEEDED, started_at__isnull=False, finished_at__isnull=False)
    within = [Count("pk", filter=Q(time__lte=timedelta(seconds=bound))) for bound in BUCKET_SECONDS]
    bounds = [*(str(float(bound)) for bound in BUCKET_SECONDS), "+Inf"]
    columns = {f"bucket_{index}": count for index, count in enumerate([*within, Count("pk")])}
    for row in succeeded.values("kind").alias(time=F(end) - F(start)).annotate(total=Sum("time"), **columns):
        buckets = [(bound, row[column]) for bound, column in zip(bounds, columns, strict=True)]
        histogram.add_metric([row["kind"]], buckets, row["total"].total_seconds())
    return histogram
