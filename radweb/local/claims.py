"""What is running on a home, as the other commands on that home see it."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from radweb.home import create_home, database_is_embedded, home
from radweb.local.errors import LaunchError
from radweb.local.locks import is_free, lock

SERVING_LOCK = "serving.lock"


@contextmanager
def sole_launcher() -> Iterator[None]:
    """Keep any other `up` or `restore` off this home."""
    with lock(create_home() / "up.lock", wait=False) as only_one:
        if only_one is None:
            raise LaunchError(f"already running on {home()}. Stop it first, or set another RADWEB_HOME.")
        yield


def serving() -> AbstractContextManager[object]:
    """Held by whatever runs a web server or a worker, which rely on the embedded tables staying as they are."""
    return lock(create_home() / SERVING_LOCK, shared=True) if database_is_embedded() else nullcontext()


def is_serving() -> bool:
    return not is_free(create_home() / SERVING_LOCK)
