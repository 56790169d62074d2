"""Celery's queues, kept in radweb's own database."""

from kombu.transport import pgmq
from pgmq import PGMQueue
from psycopg_pool import ConnectionPool

from radweb.home import database_url


class DatabaseTransport(pgmq.Transport):
    def _create_pgmq_client(self) -> PGMQueue:
        # pgmq rebuilds a connection string from five of its fields, which loses a socket's folder and `sslmode`.
        self._pool = ConnectionPool(database_url(), min_size=1, max_size=2, timeout=5, open=True)
        return PGMQueue(pool=self._pool, conn_string=None, init_extension=False)

    def close_connection(self, connection: object) -> None:
        try:
            super().close_connection(connection)
        finally:
            self._pool.close()
