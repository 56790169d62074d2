"""The processes that make up a running radweb."""

import os

from radweb.local.address import Address
from radweb.local.processes import python_module
from radweb.local.supervisor import GRACE_SECONDS, Service

# A second thread slows these small networks, the breathing ones fivefold. The U-Net asks for more where it can.
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
# Threads that spin while they wait run many times slower as soon as another process needs a core.
SHARED_CORES = ONE_THREAD | {"OMP_WAIT_POLICY": "PASSIVE"}
# glibc would hand a bulk upload's buffers back to the system, and fault them in again page by page.
KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(32 * 2**20), "MALLOC_TRIM_THRESHOLD_": str(128 * 2**20)}
# Jobs at once, niceness and threads. Triage comes first, on a core a job; the others share what it leaves idle.
QUEUES = {
    "triage": (2, 0, ONE_THREAD),
    "bulk": (2, 2, ONE_THREAD | KEEP_MEMORY),
    "analysis": (2, 5, SHARED_CORES),
    "training": (1, 10, SHARED_CORES),
}


def web_server(address: Address) -> Service:
    command = python_module(
        "uvicorn",
        "radweb.asgi:application",
        f"--host={address.host}",
        f"--port={address.port}",
        "--lifespan=off",
        "--log-level=warning",
        "--no-access-log",
        "--no-server-header",
        f"--timeout-graceful-shutdown={GRACE_SECONDS - 1}",
    )
    environment = ONE_THREAD | KEEP_MEMORY
    if certificate := address.certificate:
        command += [f"--ssl-certfile={certificate.file}", f"--ssl-keyfile={certificate.key_file}"]
        # Under HSTS a browser would let nobody past its warning about a self-signed certificate.
        environment |= {"RADWEB_HTTPS": "1", "RADWEB_HSTS_SECONDS": os.environ.get("RADWEB_HSTS_SECONDS", "0")}
    return Service("web server", command, environment)


def worker(queue: str, concurrency: int | None = None) -> Service:
    concurrency_by_default, niceness, threads = QUEUES[queue]
    command = python_module(
        "celery",
        "--app=radweb.celery",
        "--quiet",
        "worker",
        f"--queues={queue}",
        f"--hostname={queue}@%h",
        f"--concurrency={concurrency or concurrency_by_default}",
        "--without-gossip",
        "--without-mingle",
        "--without-heartbeat",
    )
    # Django's checks import every page, which a worker has no use for.
    return Service(f"{queue} worker", command, {"CELERY_SKIP_CHECKS": "1"} | threads, niceness=niceness)


def dicom_receiver() -> Service:
    return Service("DICOM receiver", python_module("radweb.cli", "receivedicom"), ONE_THREAD)


def demo(address: Address) -> Service:
    trust = [f"--certificate={address.certificate.file}"] if address.certificate else []
    return Service("demo", python_module("radweb.cli", "demo", "--url", address.url, *trust), restart=False)
