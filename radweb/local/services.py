"""The processes that make up a running radweb."""

from radweb.local.processes import python_module
from radweb.local.supervisor import GRACE_SECONDS, Service

ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")


def web_server(host: str, port: int) -> Service:
    command = python_module(
        "uvicorn",
        "radweb.asgi:application",
        f"--host={host}",
        f"--port={port}",
        "--lifespan=off",
        "--log-level=warning",
        f"--timeout-graceful-shutdown={GRACE_SECONDS - 1}",
    )
    return Service("web server", command, ONE_THREAD)


def worker(queue: str, concurrency: int | None = None) -> Service:
    """Triage runs jobs side by side on a core each. Training gives one job all the cores that triage leaves idle."""
    triage = queue == "triage"
    command = python_module(
        "celery",
        "--app=radweb.celery",
        "--quiet",
        "worker",
        f"--queues={queue}",
        f"--hostname={queue}@%h",
        f"--concurrency={concurrency or (2 if triage else 1)}",
        "--without-gossip",
        "--without-mingle",
        "--without-heartbeat",
    )
    # Django's checks import every page, which a worker has no use for.
    environment = {"CELERY_SKIP_CHECKS": "1"}
    if triage:
        return Service("triage worker", command, environment | ONE_THREAD)
    return Service(f"{queue} worker", command, environment, niceness=10)


def demo(url: str) -> Service:
    return Service("demo", python_module("radweb.cli", "demo", "--url", url), restart=False)
