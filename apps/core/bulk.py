"""PostgreSQL's binary protocol, for the paths on which the ORM's text and its objects cost most of the time."""

import json
import re
from collections.abc import Iterable, Sequence
from operator import attrgetter
from typing import Any, cast

import psycopg
from django.db import connection
from django.db.models import Field, Model


def fetch_binary(query: str, parameters: Sequence[Any]) -> list[tuple[Any, ...]]:
    connection.ensure_connection()
    with connection.wrap_database_errors, psycopg.Cursor(connection.connection) as cursor:
        return cursor.execute(query.encode(), parameters, binary=True).fetchall()


def copy_into(model: type[Model], names: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    fields = _fields(model, names)
    columns = ", ".join(f'"{field.column}"' for field in fields)
    statement = f"COPY {model._meta.db_table} ({columns}) FROM STDIN (FORMAT BINARY)"
    with connection.cursor() as cursor, connection.wrap_database_errors, cursor.copy(statement) as copy:
        copy.set_types([re.sub(r"\(.*\)", "", str(field.db_type(connection))) for field in fields])
        for row in rows:
            copy.write_row(row)


def reserve_ids(model: type[Model], count: int) -> list[int]:
    query = "SELECT nextval(pg_get_serial_sequence(%s, 'id')) FROM generate_series(1, %s)"
    return [pk for (pk,) in fetch_binary(query, [model._meta.db_table, count])] if count else []


def insert_whole(rows: Sequence[Model]) -> None:
    """Like `bulk_create`, for rows that have every value, their ids included."""
    if rows:
        fields = [field for field in rows[0]._meta.concrete_fields if not field.generated]
        values = attrgetter(*(field.attname for field in fields))
        copy_into(type(rows[0]), [field.name for field in fields], map(values, rows))
        for row in rows:
            row._state.adding = False


def update_from(rows: Sequence[Model], names: Sequence[str]) -> None:
    """Like `bulk_update`, which builds a CASE for each row and field and takes many times as long."""
    if not rows:
        return
    table, fields = rows[0]._meta.db_table, _fields(type(rows[0]), ["id", *names])
    changes = [{field.column: getattr(row, field.attname) for field in fields} for row in rows]
    assignments = ", ".join(f'"{field.column}" = changed."{field.column}"' for field in fields[1:])
    fetch_binary(
        f"UPDATE {table} SET {assignments} FROM json_populate_recordset(NULL::{table}, %s::json) AS changed "
        f"WHERE {table}.id = changed.id AND {table}.id = ANY(%s) RETURNING 1",
        [json.dumps(changes, default=str), [row.pk for row in rows]],
    )


def _fields(model: type[Model], names: Sequence[str]) -> list["Field[Any, Any]"]:
    return [cast("Field[Any, Any]", model._meta.get_field(name)) for name in names]
