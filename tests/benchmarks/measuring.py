import re
import time
from contextlib import contextmanager
from pathlib import Path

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
