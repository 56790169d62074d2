"""Django's management commands, run with a database that is ready for them."""

import importlib
import os

import django
from django.core.management import execute_from_command_line, get_commands
from django.db import connections

from radweb.local import schema
from radweb.local.binaries import postgres_programs
from radweb.local.database import running_database

NEED_NO_DATABASE = {"help", "version", "check", "diffsettings", "collectstatic", "findstatic", "spectacular"}
MANAGE_MIGRATIONS = {"makemigrations", "migrate", "showmigrations", "sqlmigrate", "squashmigrations"}


def load_django() -> None:
    importlib.import_module("radweb.celery")
    django.setup()


def disconnect_django() -> None:
    for connection in connections.all(initialized_only=True):
        connection.close()
        connection.close_pool()  # type: ignore[attr-defined]


def run_django_command(name: str, arguments: list[str]) -> None:
    load_django()
    command_line = ["radweb", name, *arguments]
    if name in NEED_NO_DATABASE or name not in get_commands() or {"-h", "--help"} & set(arguments):
        execute_from_command_line(command_line)
        return
    with running_database() as embedded:
        try:
            # An outside database is shared, so only `up`, `setup` and `migrate` change its tables.
            if embedded and name not in MANAGE_MIGRATIONS:
                schema.bring_up_to_date()
            if embedded and name == "dbshell":
                os.environ["PATH"] = os.pathsep.join([str(postgres_programs()), *os.get_exec_path()])
            execute_from_command_line(command_line)
        finally:
            disconnect_django()
