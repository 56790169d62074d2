"""PostgreSQL advisory locks. A session lock ends with its connection, so holding one proves that a process lives."""

from enum import IntEnum

from django.db import connection


class Lock(IntEnum):
    JOB = 7301
    WORKER = 7302
    DOSIMETRY = 7303
    MODEL_VERSION = 7304
    INCIDENT = 7305
    ERASURE = 7310
    SINGLE_SIGN_ON = 7320

    def try_hold(self, key: int) -> bool:
        return bool(self._call("pg_try_advisory_lock", key))

    def release(self, key: int) -> None:
        self._call("pg_advisory_unlock", key)

    def hold_in_transaction(self, key: int, *, shared: bool = False) -> None:
        self._call("pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock", key)

    def held_keys(self) -> set[int]:
        with connection.cursor() as cursor:
            cursor.execute(
                "SELECT objid FROM pg_locks JOIN pg_database ON pg_database.oid = database "
                "WHERE locktype = 'advisory' AND granted AND datname = current_database() AND classid = %s",
                [self.value],
            )
            return {key for (key,) in cursor.fetchall()}

    def _call(self, function: str, key: int) -> object:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(%s, %s)", [self.value, key])
            return cursor.fetchone()[0]
