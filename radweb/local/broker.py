"""Celery's queues, kept in radweb's own database."""

import threading
from queue import Empty
from typing import Any

from kombu.transport import pgmq
from kombu.utils.scheduling import FairCycle
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool

from radweb.home import database_url

POLL_SECONDS = 0.05
CONNECT_SECONDS = 5


class DatabaseChannel(pgmq.Channel):
    connection: "DatabaseTransport"
    default_wait_time_seconds = 0

    def basic_ack(self, delivery_tag: str, multiple: bool = False) -> None:
        super().basic_ack(delivery_tag, multiple)
        self.connection.task_ended.set()


class DatabaseTransport(pgmq.Transport):
    Channel = DatabaseChannel
    cycle: FairCycle

    def __init__(self, *arguments: Any, **options: Any) -> None:
        super().__init__(*arguments, **options)
        self.task_ended = threading.Event()

    def drain_events(self, connection: object, timeout: float | None = None, **options: Any) -> None:
        """Poll only once, so that a worker takes the next task as soon as one ends, and stops as soon as it is told."""
        self.task_ended.clear()
        try:
            self.cycle.get(self._deliver, timeout=timeout)
        except Empty:
            self.task_ended.wait(POLL_SECONDS)
            raise TimeoutError from None

    def close_connection(self, connection: object) -> None:
        try:
            super().close_connection(connection)
        finally:
            self._pool.close()

    def _create_pgmq_client(self) -> PGMQueue:
        # pgmq rebuilds a connection string from five of its fields, which loses a socket's folder and `sslmode`.
        self._pool = ConnectionPool(
            database_url(),
            min_size=1,
            max_size=2,
            timeout=CONNECT_SECONDS,
            reconnect_timeout=CONNECT_SECONDS,
            open=True,
        )
        return PGMQueue(pool=self._pool, conn_string=None, init_extension=False)
