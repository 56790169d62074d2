"""File locks, which the kernel releases however their holder dies."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def lock(path: Path, *, shared: bool = False, wait: bool = True) -> Iterator[int | None]:
    """Yield the descriptor that holds the lock, or None if it is taken and `wait` is false.

    A child process that is passed the descriptor keeps the lock after this block ends.
    """
    descriptor = os.open(path, os.O_RDONLY | os.O_CREAT, 0o644)
    try:
        held: int | None = descriptor
        try:
            fcntl.flock(descriptor, (fcntl.LOCK_SH if shared else fcntl.LOCK_EX) | (0 if wait else fcntl.LOCK_NB))
        except BlockingIOError:
            held = None
        yield held
    finally:
        os.close(descriptor)


def is_free(path: Path, *, shared: bool = False) -> bool:
    with lock(path, shared=shared, wait=False) as held:
        return held is not None
