import re
import time
from contextlib import contextmanager
from pathlib import Path

import httpx

from tests.launcher.process_table import processes_of


@contextmanager
def timed(title):
    start = time.perf_counter()
    yield
    print(f"{title}: {time.perf_counter() - start:.2f} s", flush=True)


def peak_memory_mb(radweb, word="python"):
    """The most that any one of radweb's living processes with this word in its command line has held."""
    statuses = (
        Path(f"/proc/{pid}/status").read_text() for pid, command in processes_of(radweb.home).items() if word in command
    )
    return max(int(re.search(r"VmHWM:\s+(\d+)", status)[1]) for status in statuses) / 1024


def signed_in(radweb):
    """A client with admin's cookie, as a browser has."""
    client = httpx.Client(base_url=radweb.url, timeout=120, trust_env=False)
    client.get("/sign-in/")
    form = {"username": "admin", "password": radweb.admin_password, "csrfmiddlewaretoken": client.cookies["csrftoken"]}
    client.post("/sign-in/", data=form)
    return client
