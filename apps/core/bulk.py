"""PostgreSQL's binary protocol, for the paths on which the ORM's text and its objects cost most of the time."""

from collections.abc import Iterable, Sequence
from typing import Any, cast

import psycopg
from django.db import connection
from django.db.models import Field, Model


def fetch_binary(query: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        return cursor.execute(query.encode(), parameters, binary=True).fetchall()


def copy_into(model: type[Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    fields = [cast("Field[Any, Any]", model._meta.get_field(name)) for name in names]
    columns = ", ".join(f'"{field.column}"' for field in fields)
    statement = f"COPY {model._meta.db_table} ({columns}) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        copy.set_types([str(field.db_type(connection)).partition("(")[0] for field in fields])
        for row in rows:
            copy.write_row(row)
