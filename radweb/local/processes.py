"""Starting child processes that do not outlive their parent."""

import ctypes
import os
import signal
import sys
from collections.abc import Callable

PR_SET_PDEATHSIG = 1


def python_module(name: str, *arguments: str) -> list[str]:
    # -P keeps the working folder off the import path, where a stray `apps` or `radweb` would shadow ours.
    return [sys.executable, "-P", "-m", name, *arguments]


def die_with_parent(death_signal: signal.Signals) -> Callable[[], None] | None:
    """A `preexec_fn` that has Linux signal the child when this process dies, even by `kill -9`."""
    if sys.platform != "linux":
        return None
    prctl = ctypes.CDLL(None).prctl
    parent = os.getpid()

    def arrange() -> None:
        prctl(PR_SET_PDEATHSIG, int(death_signal))
        if os.getppid() != parent:
            os._exit(1)

    return arrange
