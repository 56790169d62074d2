"""Bringing a database up to date: Django's migrations and the broker's queues."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import psycopg
from django.core.management import call_command
from django.db import connection
from django.db.migrations.executor import MigrationExecutor
from django.db.migrations.loader import MigrationLoader

from radweb.backups.taking import back_up_before
from radweb.home import DATABASE_BROKER, broker_url, database_is_embedded
from radweb.local.claims import is_serving
from radweb.local.console import say
from radweb.local.database import connect
from radweb.local.errors import LaunchError

# The two-key form of advisory lock, which cannot collide with a lock on a row's id.
SCHEMA_LOCK = (0x72616477, 0x73636865)


def bring_up_to_date() -> None:
    migrate()
    install_queues()


def migrate() -> None:
    with sole_access():
        executor = MigrationExecutor(connection)
        applied = [f"{app}.{name}" for app, name in executor.loader.applied_migrations]
        if unknown := unknown_migrations(applied):
            raise LaunchError(f"a newer radweb has changed this database ({unknown[0]}). Upgrade this one.")
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            if database_is_embedded() and applied:
                if is_serving():
                    raise LaunchError("an older version is still running on this database. Restart it, then retry.")
                back_up_before("migrating")
            say("updating the database's tables")
            call_command("migrate", interactive=False, verbosity=0, skip_checks=True)


def unknown_migrations(names: Iterable[str]) -> list[str]:
    return sorted(set(names) - {f"{app}.{name}" for app, name in MigrationLoader(None).disk_migrations})


def install_queues() -> None:
    if broker_url() != DATABASE_BROKER:
        return
    with sole_access() as session:
        if session.execute("SELECT to_regclass('pgmq.meta')").fetchone() == (None,):
            from pgmq import get_embedded_install_sql

            with session.transaction():
                session.execute(get_embedded_install_sql().encode())


@contextmanager
def sole_access() -> Iterator[psycopg.Connection]:
    with connect() as session:
        session.execute("SELECT pg_advisory_lock(%s, %s)", SCHEMA_LOCK)
        yield session
