"""A lease on the embedded PostgreSQL, which runs while at least one is held."""

import os
import stat
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import Self

import psycopg
from psycopg import pq

from radweb.home import cluster_folder, create_home, database_is_embedded, database_url, socket_folder
from radweb.local.binaries import postgres_programs
from radweb.local.errors import LaunchError
from radweb.local.locks import is_free, lock
from radweb.local.processes import python_module

POLL_SECONDS = 0.05
START_SECONDS = 600  # recovery from a crash in a bulk load replays gigabytes
STOP_SECONDS = 60


class EmbeddedDatabase:
    def __init__(self) -> None:
        folder = create_home()
        self._leases = folder / "postgres-leases.lock"
        self._server_lock = folder / "postgres-server.lock"
        self._log = folder / "postgres.log"
        self._keeper: subprocess.Popen[bytes] | None = None

    def __enter__(self) -> Self:
        postgres_programs()
        with ExitStack() as stack:
            stack.callback(self._wait_for_stop_if_last)
            stack.enter_context(lock(self._leases, shared=True))
            self._wait_until_ready()
            self._release = stack.pop_all()
        return self

    def __exit__(self, *exception: object) -> None:
        self._release.close()

    def start_if_stopped(self) -> bool:
        _link_socket_folder()
        if self._keeper and self._keeper.poll() is None:
            return False
        with lock(self._server_lock, wait=False) as descriptor:
            if descriptor is None:
                return False
            with self._log.open("ab") as log:
                self._keeper = subprocess.Popen(
                    python_module("radweb.local.keeper", str(descriptor), str(self._leases)),
                    stdin=subprocess.DEVNULL,
                    stdout=log,
                    stderr=log,
                    pass_fds=[descriptor],
                    start_new_session=True,
                )
        return True

    def _wait_until_ready(self) -> None:
        deadline = time.monotonic() + START_SECONDS
        self.start_if_stopped()
        while pq.PGconn.ping(database_url().encode()) != pq.Ping.OK:
            if (self._keeper and self._keeper.poll()) or time.monotonic() > deadline:
                last_lines = self._log.read_text(errors="replace").splitlines()[-10:]
                raise LaunchError("\n".join([f"PostgreSQL did not start. The end of {self._log}:", *last_lines]))
            self.start_if_stopped()
            time.sleep(POLL_SECONDS)

    def _wait_for_stop_if_last(self) -> None:
        deadline = time.monotonic() + STOP_SECONDS
        while not is_free(self._server_lock) and time.monotonic() < deadline:
            # Commands share this lock; the keeper takes it alone while it stops the server.
            if not is_free(self._leases) and is_free(self._leases, shared=True):
                return
            time.sleep(POLL_SECONDS)
        if self._keeper:
            with suppress(subprocess.TimeoutExpired):
                self._keeper.wait(1)


@contextmanager
def running_database() -> Iterator[EmbeddedDatabase | None]:
    """Lease the embedded database, or yield None when an outside one is configured."""
    if database_is_embedded():
        with EmbeddedDatabase() as database:
            yield database
    else:
        yield None


def connect() -> psycopg.Connection:
    try:
        return psycopg.connect(database_url(), autocommit=True, connect_timeout=10)
    except psycopg.Error as error:
        raise LaunchError(f"cannot reach the database: {error}") from error


def _link_socket_folder() -> None:
    link, cluster = socket_folder(), cluster_folder()
    if link == cluster:
        return
    link.parent.mkdir(mode=0o700, exist_ok=True)
    status = link.parent.lstat()
    if status.st_uid != os.geteuid() or status.st_mode & (stat.S_IRWXG | stat.S_IRWXO):
        raise LaunchError(f"{link.parent} is not private to you. Remove it, or choose a shorter RADWEB_HOME.")
    with suppress(FileExistsError):
        link.symlink_to(cluster)
