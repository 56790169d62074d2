"""What a database holds, in the terms in which a backup is checked."""

import psycopg
from psycopg import sql

FILLED_BY_MIGRATING = {"django_migrations", "django_content_type", "auth_permission"}


def row_counts(session: psycopg.Connection) -> dict[str, int]:
    tables = session.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
    count = sql.SQL("SELECT count(*) FROM public.{}")
    return {table: session.execute(count.format(sql.Identifier(table))).fetchall()[0][0] for (table,) in tables}


def holds_data(session: psycopg.Connection) -> bool:
    return any(rows for table, rows in row_counts(session).items() if table not in FILLED_BY_MIGRATING)


def applied_migrations(session: psycopg.Connection) -> list[str]:
    return [f"{app}.{name}" for app, name in session.execute("SELECT app, name FROM django_migrations ORDER BY id")]
